// Files in the composer, on a question, and on a project's page.

import { FILE_DELETE } from "../api/file-documents.js";
import { shelfOf } from "../state/asking/uploads.js";
import { button, iconButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { directed, isolated } from "../ui/direction.js";
import { h } from "../ui/dom.js";
import { count, fileSize } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { menuButton } from "../ui/menu.js";
import { focusComposer } from "./focus.js";
import { link } from "./link.js";

/** @import { StoredFile } from "#schema" */
/** @import { App } from "../state/app.js" */
/** @import { Upload } from "../state/asking/uploads.js" */
/** @typedef {(files: File[]) => void} TakeFiles */

/** @param {TakeFiles} take */
export function chooseFiles(take) {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  input.onchange = () => take([...(input.files ?? [])]);
  input.click();
}

/** Makes an element take dropped files. @param {(files: File[], target: Element) => void} take @returns {import("../ui/dom.js").Props} */
export function dropTarget(take) {
  /** @param {boolean} over @returns {(event: DragEvent & {currentTarget: Element}) => void} */
  const handler = (over) => (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    event.currentTarget.toggleAttribute("data-dropping", over);
    if (event.type === "drop") take([...event.dataTransfer.files], event.currentTarget);
  };
  return { ondragover: handler(true), ondragleave: handler(false), ondrop: handler(false) };
}

/** @param {App} app @param {string} place */
export function uploadChips(app, place) {
  const uploads = app.uploads.at(place);
  /** @param {Upload} upload */
  const chip = (upload) => {
    const { name, file, sent = 0, refusal } = upload;
    const remove = () => {
      app.uploads.discard(upload);
      focusComposer(app);
    };
    const progress = {
      "aria-label": `${sent < 1 ? "Sending" : "Reading"} ${name}`,
      ...(sent < 1 && { value: sent }),
    };
    return h(
      "li.chip",
      { title: name, class: refusal && "refused" },
      icon(refusal ? "alert" : "clip"),
      directed("span.clip", name),
      !file && !refusal && h("progress", { key: `${sent < 1}`, ...progress }),
      iconButton("close", `Remove ${name}`, remove),
    );
  };
  return uploads.length > 0 && h("ul.chips", { "aria-label": "Files to send" }, uploads.map(chip));
}

/** Why uploads failed, and what was not read of the others. @param {App} app @param {string} place @param {string} [consequence] */
export function uploadNotes(app, place, consequence) {
  const uploads = app.uploads.at(place);
  /** @param {Upload} upload */
  const failure = ({ name, refusal, retry, lacksRoom }) =>
    h(
      "div.refusal",
      {},
      h("p.error", {}, `${isolated(name)}: ${refusal}`),
      lacksRoom && link(app, { page: "files" }, { class: "button" }, "Your files"),
      retry && button("Try again", retry, { "aria-label": `Try ${name} again` }),
    );
  const failures = uploads.filter(({ refusal }) => refusal).map(failure);
  return [
    failures.length > 0 &&
      h("div.refusals", { role: "alert" }, failures, consequence && h("p.hint", {}, consequence)),
    uploads.map(({ file }) => file && unreadNote(file)),
  ];
}

/** Empty if all of it was read. @param {StoredFile} file */
export function unreadPages({ unreadPages: pages = [] }) {
  const runs = pages
    .filter((page) => !pages.includes(page - 1))
    .map((first) => {
      const last = pages.find((page) => page >= first && !pages.includes(page + 1));
      return last === first ? `${first}` : `${first}–${last}`;
    });
  if (pages.length > 1) return `Pages ${runs.join(", ")} are scans, and were not read.`;
  return pages.length ? `Page ${runs[0]} is a scan, and was not read.` : "";
}

/** @param {StoredFile} file */
function unreadNote(file) {
  return unreadPages(file) && h("p.hint.unread", {}, `${isolated(file.name)}: ${unreadPages(file)}`);
}

/** @param {App} app @param {StoredFile} file @param {string} facts */
export function fileRow(app, file, facts) {
  const name = h(
    "div",
    {},
    directed("p.clip", file.name),
    unreadPages(file) && h("p.hint", {}, unreadPages(file)),
  );
  return h("li", { key: file.id }, icon("page"), name, h("span.hint", {}, facts), menu(app, file));
}

/** What a question was sent with. @param {App} app @param {StoredFile[]} [files] */
export function attachedFiles(app, files = []) {
  /** @param {StoredFile} file */
  const chip = (file) =>
    h(
      "li.chip",
      { key: file.id, title: file.name },
      icon("clip"),
      directed("span.clip", file.name),
      menu(app, file),
    );
  return (
    files.length > 0 && [
      h("ul.chips", { "aria-label": "Attached files" }, files.map(chip)),
      files.map(unreadNote),
    ]
  );
}

/** @param {App} app @param {import("#schema").Project} project @param {import("../state/paged-list.js").PagedList<StoredFile>} files */
export function projectShelf(app, { id, viewerCanEdit }, files) {
  const { items, cursor, error } = files;
  if (!viewerCanEdit && !items.length) return null;
  /** @type {TakeFiles} */
  const add = (files) => app.uploads.addToProject(id, files);
  /** @param {StoredFile} file */
  const row = (file) =>
    fileRow(app, file, file.pageCount ? count(file.pageCount, "page") : fileSize(file.bytes));
  return h(
    "section.shelf",
    { "aria-label": "Files", ...(viewerCanEdit && dropTarget(add)) },
    h(
      "div.shelf-head",
      {},
      h("h3", {}, "Files"),
      viewerCanEdit && button([icon("plus"), "Add files"], () => chooseFiles(add), { class: "quiet" }),
    ),
    !items.length &&
      h("p.hint", {}, `Drop documents here. ${app.name} searches them for each question, and cites them.`),
    uploadChips(app, shelfOf(id)),
    uploadNotes(app, shelfOf(id)),
    error && h("p.error", { role: "alert" }, error),
    items.length > 0 && h("ul.files", {}, items.map(row)),
    cursor && button("More files", () => files.loadMore(), { class: "quiet more" }),
  );
}

/** @param {App} app @param {StoredFile} file */
export function download(app, file) {
  return app.attempt(() => app.client.save(`files/${file.id}`));
}

/** @param {App} app @param {StoredFile} file */
function menu(app, file) {
  const confirm = () =>
    openDialog(app, {
      title: "Delete this file?",
      body: () =>
        h(
          "p",
          {},
          `“${isolated(file.name)}” goes from every project, question and fork. Answers that quoted it stay.`,
        ),
      action: "Delete",
      danger: true,
      submit: () => app.change("File", FILE_DELETE, { id: file.id }),
    });
  return menuButton(`Actions for ${file.name}`, () => [
    { icon: "download", label: "Download", run: () => download(app, file) },
    Boolean(file.viewerCanEdit) && { icon: "trash", label: "Delete", danger: true, run: confirm },
  ]);
}
