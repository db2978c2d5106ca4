// Files in the composer, on a question, and on a project's page.

import { FILE_DELETE } from "../api/file-documents.js";
import { shelfOf } from "../state/asking/uploads.js";
import { namesInProject } from "../state/files.js";
import { button, iconButton } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { directed, isolated } from "../ui/direction.js";
import { h } from "../ui/dom.js";
import { count, fileSize, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { menuButton } from "../ui/menu.js";
import { focusComposer } from "./focus.js";
import { link } from "./link.js";

/** @import { StoredFile } from "#schema" */
/** @import { App } from "../state/app.js" */
/** @import { Upload } from "../state/asking/uploads.js" */
/** @typedef {(files: File[]) => void} TakeFiles */

const MOST_NAMED = 5;

/** @param {TakeFiles} take @param {{multiple?: boolean, webkitdirectory?: boolean}} [options] */
export function chooseFiles(take, options) {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true }, options);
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
    uploads.map(({ file }) => file && unreadNote(app, file)),
  ];
}

/** @param {{mediaType?: string}} file */
const isPicture = ({ mediaType }) => mediaType?.startsWith("image/");

/** Empty if all of it was read. @param {StoredFile} file */
export function unreadPages({ mediaType, unreadPages: pages = [], ocrPagesLeft }) {
  if (isPicture({ mediaType })) return ocrPagesLeft ? "Reading its text…" : "";
  if (ocrPagesLeft)
    return `Reading scanned pages: ${number(pages.length - ocrPagesLeft)} of ${number(pages.length)}`;
  const runs = pages
    .filter((page) => !pages.includes(page - 1))
    .map((first) => {
      const last = pages.find((page) => page >= first && !pages.includes(page + 1));
      return last === first ? `${first}` : `${first}–${last}`;
    });
  if (pages.length > 1) return `Pages ${runs.join(", ")} are scans, and were not read.`;
  return pages.length ? `Page ${runs[0]} is a scan, and was not read.` : "";
}

/** @param {App} app @param {StoredFile} file */
function unreadNote(app, file) {
  const note = unreadPages(app.ocr.current(file));
  return note && h("p.hint.unread", {}, `${isolated(file.name)}: ${note}`);
}

/** @param {App} app @param {StoredFile} file @param {string} facts */
export function fileRow(app, file, facts) {
  const current = app.ocr.current(file);
  const note =
    unreadPages(current) || (isPicture(file) && current.unreadPages.length > 0 && "No text was found in it.");
  const name = h("div", {}, directed("p.clip", file.name), note && h("p.hint", {}, note));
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
      files.map((file) => unreadNote(app, file)),
    ]
  );
}

/** @param {App} app @param {import("#schema").Project} project @param {import("../state/paged-list.js").PagedList<StoredFile>} files */
export function projectShelf(app, { id, viewerCanEdit }, files) {
  const { items, cursor, error } = files;
  if (!viewerCanEdit && !items.length) return null;
  /** @type {TakeFiles} */
  const add = (files) => app.attempt(() => addToProject(app, id, files));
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

/** The first few, for a sentence. @param {string[]} names */
export function someNames(names) {
  const quoted = names.slice(0, MOST_NAMED).map((name) => `“${isolated(name)}”`);
  const rest = names.length - quoted.length;
  return new Intl.ListFormat("en-GB").format(rest ? [...quoted, `${number(rest)} more`] : quoted);
}

/** Asks about those whose name is taken. @param {App} app @param {string} id @param {File[]} files */
async function addToProject(app, id, files) {
  const names = await namesInProject(app, id);
  const taken = files.filter(({ name }) => names.has(name.normalize()));
  app.uploads.addToProject(
    id,
    files.filter((file) => !taken.includes(file)),
  );
  if (!taken.length) return;
  /** @param {string} value @param {string} label */
  const choice = (value, label) =>
    h("label.choice", {}, h("input", { type: "radio", name: "replace", value, required: true }), label);
  openDialog(app, {
    title: taken.length === 1 ? "That name is taken" : "Those names are taken",
    body: () => [
      h("p", {}, `The project already has ${someNames(taken.map(({ name }) => name))}.`),
      h(
        "div.choices",
        { role: "radiogroup", "aria-label": "What to do" },
        choice("yes", "Replace the old version"),
        choice("no", "Keep both"),
      ),
      h("p.hint", {}, "A replaced file is deleted, unless you use it elsewhere."),
    ],
    action: "Add",
    submit: async ({ replace }) => app.uploads.addToProject(id, taken, replace === "yes"),
  });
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
