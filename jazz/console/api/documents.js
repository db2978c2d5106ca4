// The GraphQL documents for one conversation and its replies.

import { FILE, HEADING, MATCH, MESSAGE, PART, REPLY, SOURCE, VERSION } from "./fragments.js";
import { ERROR, fragment, ID, mutation, NEXT, query, subscription } from "./graphql.js";

const ASSISTANT = fragment("Assistant", "key name description starters");
const VIEWER = fragment(
  "Viewer",
  `id personId permissions assistants { ${ASSISTANT} } replyRefusal { ${ERROR} }`,
);
export const OVERVIEW = query(
  "Overview",
  `{
    viewer { ${VIEWER} }
    running: replies(status: RUNNING) { nodes { ${REPLY} } }
    waiting: replies(status: WAITING) { nodes { ${REPLY} } }
    recent: replies { nodes { ${REPLY} } }
  }`,
);

export const VIEWER_ID = query("ViewerId", "{ viewer { id } }");

export const MODELS = query("Models", `{ viewer { models { ${fragment("Model", "name isDefault")} } } }`);

export const CONTEXT = query(
  "Context",
  `($id: ID!) {
    node(id: $id) { ... on Message { context { label text url } } ... on Reply { context { label text url } } }
  }`,
);

const MESSAGES = fragment(
  "MessageConnection",
  `nodes { ${MESSAGE} } pageInfo { hasPreviousPage hasNextPage }`,
);
export const THREAD = query(
  "Thread",
  `($id: ID!, $first: Int, $after: String, $last: Int, $before: String, $around: ID) {
    conversation(id: $id) {
      ${HEADING}
      messages(first: $first, after: $after, last: $last, before: $before, around: $around) { ${MESSAGES} }
    }
  }`,
);

export const THREAD_BY_KEY = query(
  "ThreadByKey",
  `($threadKey: String!) { conversations(filter: { threadKey: $threadKey }, first: 1) { nodes { ${HEADING} } } }`,
);

export const RESULTS = query(
  "StructuredResults",
  `($id: ID!) { node(id: $id) { ... on Message { versions { parts { __typename ... on ToolCall { id structuredResult } } } } } }`,
);

export const MATCHES = query(
  "Matches",
  `($id: ID!, $search: String!, $after: String) {
    conversation(id: $id) { matches(search: $search, first: 100, after: $after) { nodes { ${MATCH} } ${NEXT} } }
  }`,
);

export const VERSIONS = query(
  "Versions",
  `($id: ID!) { node(id: $id) { ... on Message { versions { ${VERSION} } } } }`,
);

const MADE_FROM = fragment(
  "Evidence",
  `models instruction messageIds toolNames notices resultsCut recalledMessageCount omittedMessageCount
  files { extent file { ${FILE} } } passages { ${SOURCE} }`,
);
export const EVIDENCE = query(
  "HowMade",
  `($id: ID!) { node(id: $id) { ... on Message { versions { version evidence { ${MADE_FROM} } } } } }`,
);

const CHANGED = fragment(
  "ChangedNode",
  `__typename ... on Conversation { pinned state viewerCanEdit project { id } } ... on Project { name shared }`,
  "Node",
);
export const CHANGES = subscription("Changes", `{ changes { kind id node { ${CHANGED} } } }`);

const OUTCOME = fragment(
  "Outcome",
  `status error { ${ERROR} } conversation { ${HEADING} } messages { ${MESSAGE} }`,
  "Reply",
);
const EVENT = fragment(
  "ReplyPartEvent",
  `cursor partCount index delta htmlPatches { index keep append } 
  part { ${PART} ... on ToolCall { structuredResult } } reply { ${OUTCOME} }`,
);
export const REPLY_EVENTS = subscription(
  "ReplyEvents",
  `($id: ID!, $after: String) { replyEvents(id: $id, after: $after) { ${EVENT} } }`,
);

const STARTED = "reply { id conversationId notices }";
export const REPLY_START = mutation("replyStart", { input: "ReplyInput!" }, STARTED);
export const REGENERATE = mutation("replyRegenerate", { input: "ReplyRegenerateInput!" }, STARTED);
export const REPLY_CANCEL = mutation("replyCancel", ID);
export const CALL_APPROVE = mutation(
  "toolCallApprove",
  { ...ID, idempotencyKey: "String" },
  "alreadyAnswered reply { parts { __typename ... on ToolCall { id status } } }",
);
export const CALL_DENY = mutation("toolCallDeny", { ...ID, reason: "String" });
export const CALL_COMPLETE = mutation("toolCallComplete", { ...ID, result: "String!", isError: "Boolean!" });
export const FORK = mutation("conversationFork", { input: "ConversationForkInput!" }, "conversation { id }");
export const VERSION_CHOOSE = mutation(
  "messageVersionChoose",
  { ...ID, version: "Int!" },
  `message { ${MESSAGE} }`,
);
export const FEEDBACK_SET = mutation(
  "messageFeedbackSet",
  { ...ID, version: "Int", rating: "Rating", comment: "String", share: "Boolean", withPlatform: "Boolean" },
  `message { ${MESSAGE} }`,
);
