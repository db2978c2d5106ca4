// All of a person's files, for making room.

import { emptyState, loadFailure, more, skeleton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { fileSize } from "../ui/format.js";
import { fileRow } from "./files.js";

/** @import { App } from "../state/app.js" */
/** @import { OwnFiles } from "../state/files.js" */

/** @param {App} app @param {{files: OwnFiles}} shown @returns {import("./shell/shell.js").Page} */
export function filesPage(app, { files }) {
  return {
    title: "Your files",
    body: h("div.scroller", { key: "files" }, h("div.column.own-files", {}, content(app, files))),
  };
}

/** @param {App} app @param {OwnFiles} files */
function content(app, files) {
  const { items, room, cursor } = files;
  if (!files.loaded) return files.error ? loadFailure(files.error, () => files.refresh()) : skeleton();
  if (!items.length)
    return emptyState("clip", "No files yet", "What you attach, or add to a project, is listed here.");
  const rows = items.map((file) =>
    fileRow(app, file, `${file.inUse ? "" : "Unused · "}${fileSize(file.storedBytes)}`),
  );
  return [
    h(
      "p.hint",
      { role: "status" },
      `${fileSize(room.used)} of ${fileSize(room.limit)} used. A file’s size includes its text and search index.`,
    ),
    h("ul.files", { "aria-label": "Files" }, rows),
    cursor && more("More files", cursor, () => files.loadMore()),
  ];
}
