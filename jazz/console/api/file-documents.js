// The GraphQL documents for files.

import { FILE, SOURCE } from "./fragments.js";
import { fragment, ID, mutation, NEXT, query } from "./graphql.js";

export const PROJECT_FILES = query(
  "ProjectFiles",
  `($id: ID!, $first: Int!, $after: String) {
    project(id: $id) { files(first: $first, after: $after) { nodes { ${FILE} } ${NEXT} } }
  }`,
);

const OWN_FILE = fragment("OwnFile", `${FILE} storedBytes inUse createdAt`, "File");
export const OWN_FILES = query(
  "OwnFiles",
  `($first: Int!, $after: String) {
    viewer { fileBytes fileBytesLimit files(first: $first, after: $after) { nodes { ${OWN_FILE} } ${NEXT} } }
  }`,
);

export const PASSAGES = query(
  "Passages",
  `($id: ID!) {
    node(id: $id) { ... on Message { versions { version citations { ${SOURCE} } } } }
  }`,
);

export const PROJECT_FILE_ADD = mutation("projectFileAdd", {
  projectId: "ID!",
  fileId: "ID!",
  replace: "Boolean!",
});
export const FILE_DELETE = mutation("fileDelete", ID);
