// Every GraphQL document that the console sends.

const ERRORS = "userErrors { code message retryable }";
const REPLY = "id question conversationId regeneratedMessageId";
const ROW = `id title state pinned ownerId viewerCanEdit updatedAt
  project { id name shared } scope { kind label returnUrl } forkedFrom { messageId }`;
const CONVERSATION = `${ROW} forkedFrom { conversation { id title } }`;
const MESSAGE = `id role text html cursor applied truncated createdAt
  version versionCount feedback { rating comment }`;
const NEXT = "pageInfo { hasNextPage endCursor }";
const ROWS = `edges { node { ${ROW} } match { before text after message { id role } } } ${NEXT}`;
const USAGE = `nodes { key requests inputTokens outputTokens costUsd } ${NEXT}`;

export const OVERVIEW = `query Overview {
  viewer { id personId permissions replyRefusal { code message retryable } }
  replies(status: RUNNING) { nodes { ${REPLY} } }
}`;

export const PROJECTS = `query Projects($after: String) {
  projects(after: $after) {
    nodes { id name description ownerId shared viewerCanEdit conversationCount } ${NEXT}
  }
}`;

export const CONVERSATIONS = `query Conversations($filter: ConversationFilter, $first: Int!, $after: String) {
  conversations(filter: $filter, first: $first, after: $after) { ${ROWS} }
}`;

export const PROJECT_CONVERSATIONS = `query ProjectConversations($id: ID!, $first: Int!, $after: String) {
  project(id: $id) { conversations(first: $first, after: $after) { ${ROWS} } }
}`;

export const THREAD = `query Thread($id: ID!, $first: Int, $after: String, $last: Int, $before: String, $around: ID) {
  conversation(id: $id) {
    ${CONVERSATION}
    messages(first: $first, after: $after, last: $last, before: $before, around: $around) {
      nodes { ${MESSAGE} } pageInfo { hasPreviousPage hasNextPage }
    }
  }
}`;

export const VERSIONS = `query Versions($id: ID!) {
  node(id: $id) { ... on Message { versions { version text html truncated } } }
}`;

export const EVIDENCE = `query Evidence($id: ID!) {
  node(id: $id) { ... on Message { evidence { model instruction messageIds } } }
}`;

export const ADMIN = `query Admin($month: String) {
  workspace {
    organizationName aiEnabled monthlyTokens monthlyTokensPerPerson retentionDays
    usage { remainingTokens }
    days: usageReport(groupBy: DAY, month: $month) { ${USAGE} }
    people: usageReport(groupBy: PERSON, month: $month) { ${USAGE} }
    models: usageReport(groupBy: MODEL, month: $month) { ${USAGE} }
    feedbackTotals { model up down }
    auditEvents(first: 10) { nodes { action actorId createdAt } }
  }
}`;

export const CHANGES = "subscription Changes { changes { kind id } }";

export const REPLY_STREAM = `subscription ReplyStream($id: ID!, $after: Int!) {
  replyStream(id: $id, after: $after) {
    html position
    reply { status error { code message retryable } conversation { ${CONVERSATION} } messages { ${MESSAGE} } }
  }
}`;

/** @param {string} name @param {Record<string, string>} types Each argument's GraphQL type. */
function mutation(name, types, selection = "") {
  const variables = Object.entries(types).map(([argument, type]) => `$${argument}: ${type}`);
  const given = Object.keys(types).map((argument) => `${argument}: $${argument}`);
  return `mutation ${name}(${variables}) { payload: ${name}(${given}) { ${selection} ${ERRORS} } }`;
}

const ID = { id: "ID!" };
const IDS = { ids: "[ID!]!" };

export const REPLY_START = mutation("replyStart", { input: "ReplyInput!" }, `reply { ${REPLY} }`);
export const REGENERATE = mutation(
  "replyRegenerate",
  { input: "ReplyRegenerateInput!" },
  `reply { ${REPLY} }`,
);
export const REPLY_CANCEL = mutation("replyCancel", ID);
export const RENAME = mutation("conversationRename", { ...ID, title: "String!" });
export const PIN = mutation("conversationPin", ID);
export const UNPIN = mutation("conversationUnpin", ID);
export const FORK = mutation("conversationFork", { input: "ConversationForkInput!" }, "conversation { id }");
export const ARCHIVE = mutation("conversationsArchive", IDS);
export const RESTORE = mutation("conversationsRestore", IDS);
export const MOVE = mutation("conversationsMove", { ...IDS, projectId: "ID" });
export const DELETE = mutation("conversationsDelete", IDS);
export const VERSION_CHOOSE = mutation(
  "messageVersionChoose",
  { ...ID, version: "Int!" },
  `message { ${MESSAGE} }`,
);
export const FEEDBACK_SET = mutation(
  "messageFeedbackSet",
  { ...ID, rating: "Rating", comment: "String" },
  `message { ${MESSAGE} }`,
);
export const PROJECT_CREATE = mutation("projectCreate", { input: "ProjectCreateInput!" }, "project { id }");
export const PROJECT_UPDATE = mutation("projectUpdate", { ...ID, input: "ProjectUpdateInput!" });
export const PROJECT_DELETE = mutation("projectDelete", ID);
export const WORKSPACE_UPDATE = mutation("workspaceUpdate", { input: "WorkspaceUpdateInput!" });
