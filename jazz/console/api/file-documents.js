// The GraphQL documents for files.

import { FILE } from "./fragments.js";
import { ID, mutation, NEXT, query } from "./graphql.js";

export const PROJECT_FILES = query(
  "ProjectFiles",
  `($id: ID!, $first: Int!, $after: String) {
    project(id: $id) { files(first: $first, after: $after) { nodes { ${FILE} } ${NEXT} } }
  }`,
);

export const PASSAGES = query(
  "Passages",
  `($id: ID!) {
    node(id: $id) { ... on Message { versions { version citations { number passage { page text file { ${FILE} } } } } } }
  }`,
);

export const PROJECT_FILE_ADD = mutation("projectFileAdd", { projectId: "ID!", fileId: "ID!" });
export const FILE_DELETE = mutation("fileDelete", ID);
