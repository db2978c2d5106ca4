// Lists of stored files.

import { OWN_FILES, PROJECT_FILES } from "../api/file-documents.js";
import { shelfOf } from "./asking/uploads.js";
import { everything, PagedList } from "./paged-list.js";

/** @import { OwnFile, StoredFile } from "#schema" */
/** @import { App } from "./app.js" */

/** @param {App} app @param {string} id @returns {import("./paged-list.js").Paging<StoredFile>["fetchPage"]} */
const filesOf = (app, id) => async (first, after) => {
  const { project } = await app.client.query(PROJECT_FILES, { id, first, after });
  return { items: project?.files.nodes ?? [], pageInfo: project?.files.pageInfo };
};

/** @param {App} app @param {string} id @returns {PagedList<StoredFile>} */
export function projectFiles(app, id) {
  return new PagedList(app, {
    step: 30,
    shows: ["Project", "File"],
    keyOf: (/** @type {StoredFile} */ file) => file.id,
    fetchPage: filesOf(app, id),
  });
}

/** Those of files that are still on their way count too. @param {App} app @param {string} id */
export async function namesInProject(app, id) {
  const coming = app.uploads.at(shelfOf(id)).filter(({ refusal }) => !refusal);
  return new Set([...coming, ...(await everything(filesOf(app, id)))].map(({ name }) => name.normalize()));
}

/** All of the person's, and the room that they take. @extends {PagedList<OwnFile>} */
export class OwnFiles extends PagedList {
  room = { used: 0, limit: 0 };

  /** @param {App} app */
  constructor(app) {
    super(app, {
      step: 30,
      shows: ["File", "Conversation", "Project"],
      keyOf: (file) => file.id,
      fetchPage: async (first, after) => {
        const { viewer } = await app.client.query(OWN_FILES, { first, after });
        this.room = { used: viewer.fileBytes, limit: viewer.fileBytesLimit };
        return { items: viewer.files.nodes, pageInfo: viewer.files.pageInfo };
      },
    });
  }
}
