// The GraphQL documents for collections.

import { FILE, PASSAGE } from "./fragments.js";
import { fragment, ID, mutation, NEXT, query } from "./graphql.js";

const COLLECTION = fragment(
  "Collection",
  "id key name description permission audience viewerCanEdit viewerCanRead documentCount indexingCount",
);
const DOCUMENT = fragment(
  "StoredDocument",
  `path title url status error updatedAt file { ${FILE} }`,
  "Document",
);

export const COLLECTIONS = query("Collections", `{ collections { ${COLLECTION} } }`);

export const DOCUMENTS = query(
  "Documents",
  `($id: ID!, $search: String, $first: Int!, $after: String) {
    node(id: $id) {
      __typename
      ... on Collection {
        ${COLLECTION} documents(search: $search, first: $first, after: $after) { nodes { ${DOCUMENT} } ${NEXT} }
      }
    }
  }`,
);

export const FOUND = query(
  "Found",
  `($question: String!, $key: String!) {
    knowledge(question: $question, collections: [$key]) { ${PASSAGE} collection { id } }
  }`,
);

export const COLLECTION_CREATE = mutation(
  "collectionCreate",
  { input: "CollectionCreateInput!" },
  "collection { id }",
);
export const COLLECTION_UPDATE = mutation("collectionUpdate", { ...ID, input: "CollectionUpdateInput!" });
export const COLLECTION_DELETE = mutation("collectionDelete", ID);
