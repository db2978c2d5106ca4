// Adding, replacing and deleting a collection's documents.

import { openDialog } from "../../ui/dialog.js";
import { isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { menuButton } from "../../ui/menu.js";
import { chooseFiles, download, someNames } from "../files.js";

/** @import { StoredDocument } from "#schema" */
/** @import { Documents, Page } from "../../state/knowledge.js" */

// What `jazz knowledge sync` skips too, besides pictures.
const HIDDEN_OR_ASSET = /(^|\/)\.|\.(css|js|mjs|map|woff|woff2|ttf|otf|eot|webp|inv)$/i;

/** @param {Documents} documents @param {File[]} files */
export function addFiles(documents, files) {
  return add(
    documents,
    files.map((source) => ({ path: source.name, source })),
  );
}

/** Paths start inside the folder, as in sync. @param {Documents} documents @param {File[]} files */
export function addFolder(documents, files) {
  const pages = files
    .map((source) => ({ path: source.webkitRelativePath.replace(/^[^/]*\//, ""), source }))
    .filter(({ path, source }) => !HIDDEN_OR_ASSET.test(path) && !source.type.startsWith("image/"));
  const skipped = files.length - pages.length;
  if (skipped)
    documents.app.toast(
      `Skipped ${count(skipped, "file")}: hidden ones, pictures, stylesheets, scripts and fonts.`,
    );
  return add(documents, pages);
}

/** @param {Documents} documents @param {Page[]} pages */
function add(documents, pages) {
  return documents.app.attempt(async () => {
    const { fresh, taken } = await documents.sortOut(
      pages.map((page) => ({ ...page, path: page.path.normalize() })),
    );
    documents.upload(fresh);
    if (taken.length) replace(documents, taken);
  });
}

/** @param {Documents} documents @param {Page[]} pages */
function replace(documents, pages) {
  openDialog(documents.app, {
    title: `Replace ${count(pages.length, "document")}?`,
    body: () => [
      h("p", {}, `The collection already has ${someNames(pages.map(({ path }) => path))}.`),
      h(
        "p",
        {},
        "Where a file differs, the old version is deleted, and citations of it will no longer open. Its link stays.",
      ),
    ],
    action: "Replace",
    submit: async () => documents.upload(pages),
  });
}

/** @param {Documents} documents @param {StoredDocument} document */
export function documentMenu(documents, { path, url, file }) {
  const { app, collection } = documents;
  const choose = () =>
    chooseFiles(([source]) => source && replace(documents, [{ path, url, source }]), { multiple: false });
  const remove = () =>
    openDialog(app, {
      title: "Delete this document?",
      body: () =>
        h(
          "p",
          {},
          `This deletes “${isolated(path)}” for good. Answers stay, but their citations of it will no longer open.`,
        ),
      action: "Delete",
      danger: true,
      submit: () => documents.remove(path),
    });
  const { viewerCanRead = false, viewerCanEdit = false } = collection ?? {};
  return menuButton(`Actions for ${path}`, () => [
    viewerCanRead && { icon: "download", label: "Download", run: () => download(app, file) },
    viewerCanEdit && { icon: "upload", label: "Replace", run: choose },
    viewerCanEdit && { icon: "trash", label: "Delete", danger: true, run: remove },
  ]);
}
