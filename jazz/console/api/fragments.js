// What the console selects of each kind of thing. A fragment's name is its type's name in "#schema".

import { ERROR, fragment } from "./graphql.js";

export const FILE = fragment(
  "StoredFile",
  "id name mediaType bytes pageCount unreadPages ocrPagesLeft viewerCanEdit",
  "File",
);

export const PROJECT = fragment(
  "Project",
  `id name description instructions ownerId shared viewerCanEdit
  fileCount conversationCount archivedConversationCount shareableConversationCount`,
);

export const ROW = fragment(
  "Conversation",
  `id title titleTruncated state pinned ownerId viewerCanEdit createdAt lastMessageAt assistantKey threadKey
  project { id name shared } scope { kind label returnUrl } forkedFrom { messageId }`,
);
export const HEADING = fragment(
  "OpenConversation",
  `${ROW} origin: forkedFrom { messageId conversation { id title titleTruncated } }`,
  "Conversation",
);
export const MATCH = fragment("SearchMatch", "before text after message { id role }");
export const EDGE = fragment("ConversationEdge", `node { ${ROW} } match { ${MATCH} }`);

const CALL = fragment(
  "ToolCall",
  "__typename id server name title status arguments fields { label value } result mayHaveWritten",
);
export const PART = fragment(
  "Part",
  `__typename ... on TextPart { html } ... on ReasoningPart { text } ${CALL}`,
);
export const CITATION = fragment("Citation", "number passage { title url page }");
export const PASSAGE = fragment("Passage", `title url page text file { ${FILE} }`);
export const SOURCE = fragment("Source", `number passage { ${PASSAGE} }`, "Citation");
const LABELS = `context { label url } files { ${FILE} }`;
const WORDING = `version text truncated parts { ${PART} } citations { ${CITATION} }`;
export const VERSION = fragment("MessageVersion", WORDING);
export const MESSAGE = fragment(
  "Message",
  `id role cursor applied createdAt model versionCount feedback { rating comment shared }
  evidence { notices } ${WORDING} ${LABELS}`,
);

export const REPLY = fragment(
  "Reply",
  `id status question conversationId regeneratedMessageId createdAt notices ${LABELS}
  assistantKey threadKey project { id } conversation { id createdAt threadKey } error { ${ERROR} }`,
);
