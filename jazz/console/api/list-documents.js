// The GraphQL documents for lists of conversations and projects.

import { EDGE, PROJECT } from "./fragments.js";
import { ID, mutation, NEXT, query } from "./graphql.js";

const ROWS = `edges { ${EDGE} } ${NEXT}`;
const IDS = { ids: "[ID!]!" };

export const PROJECTS = query(
  "Projects",
  `($after: String) {
    projects(after: $after) { nodes { ${PROJECT} } ${NEXT} }
  }`,
);

export const CONVERSATIONS = query(
  "Conversations",
  `($filter: ConversationFilter, $first: Int!, $after: String) {
    conversations(filter: $filter, orderBy: LAST_MESSAGE_AT, first: $first, after: $after) { ${ROWS} }
  }`,
);

export const ANY_ARCHIVED = query(
  "AnyArchived",
  `{
    conversations(filter: { archived: true }, first: 1) { nodes { id } }
  }`,
);

export const RENAME = mutation("conversationRename", { ...ID, title: "String!" });
export const PIN = mutation("conversationPin", ID);
export const UNPIN = mutation("conversationUnpin", ID);
export const ARCHIVE = mutation("conversationsArchive", IDS);
export const RESTORE = mutation("conversationsRestore", IDS);
export const MOVE = mutation("conversationsMove", { ...IDS, projectId: "ID" });
export const DELETE = mutation("conversationsDelete", IDS);
export const PROJECT_CREATE = mutation("projectCreate", { input: "ProjectCreateInput!" }, "project { id }");
export const PROJECT_UPDATE = mutation("projectUpdate", { ...ID, input: "ProjectUpdateInput!" });
export const PROJECT_DELETE = mutation("projectDelete", ID);
