// Bringing history in, and taking it out.

import { explain } from "../../api/client.js";
import { openDialog } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { count, number } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { link } from "../link.js";

/** @import { App } from "../../state/app.js" */

// The comment that ends the zip of a damaged history.
const INCOMPLETE = "Incomplete: see INCOMPLETE.txt";

/** @param {App} app */
export function exportHistory(app) {
  app.toast("Preparing your export…");
  return app.attempt(async () => {
    const zip = await app.client.download();
    const isWhole = (await zip.slice(-INCOMPLETE.length).text()) !== INCOMPLETE;
    app.toast(
      isWhole
        ? "Your export is in your downloads."
        : "Your export is incomplete, because the database is damaged. INCOMPLETE.txt in it lists what is missing.",
    );
  });
}

/** @typedef {{reason: string, count: number, conversations?: {id: string, title: string}[]}} Skipped */
/** @typedef {{conversations: number, messages: number, projects: number, skipped: Skipped[]}} ImportResult */
/** @typedef {{name?: string, sent?: number, result?: ImportResult, failure?: string}} ImportState */
/** @typedef {{state: ImportState, dialog?: ReturnType<typeof openDialog>}} ImportJob */

/**
 * By app, an import that is running or whose outcome has not been seen. It outlives its dialog.
 * @type {WeakMap<App, ImportJob>}
 */
const unseen = new WeakMap();

/** @param {App} app */
export function importHistory(app) {
  /** @type {ImportJob} */
  const job = unseen.get(app) ?? { state: {} };
  if (job.state.sent === undefined) unseen.delete(app);
  job.dialog = openDialog(app, {
    title: "Import conversations",
    body() {
      const { name, sent, result, failure } = job.state;
      return [
        h("p", {}, "Choose an export from ChatGPT, Claude or Jazz. What is already here is skipped."),
        sent === undefined ? picker(upload) : progress(name ?? "", sent),
        h("div", { role: "status" }, result && outcome(app, result)),
        failure && h("p.error", { role: "alert" }, failure),
      ];
    },
  });

  /** @param {ImportState} next */
  function show(next) {
    job.state = next;
    job.dialog?.redraw();
  }

  /** @param {File | undefined} file */
  async function upload(file) {
    if (!file) return;
    const { name } = file;
    unseen.set(app, job);
    show({ name, sent: 0 });
    try {
      show({ result: await app.client.upload("import", file, (sent) => show({ name, sent })) });
    } catch (error) {
      show({ failure: explain(error) });
    }
    if (job.dialog?.isOpen()) unseen.delete(app);
    else app.toast(notice(job.state), { label: "Details", run: () => importHistory(app) });
    await app.refresh();
  }
}

/** @param {(file: File | undefined) => void} upload */
function picker(upload) {
  // The input covers the label, so that dropping a file on it needs no code.
  const input = h("input", {
    type: "file",
    accept: ".zip,.json",
    onchange: (event) => upload(event.target.files[0]),
  });
  return h(
    "label.drop",
    {},
    input,
    icon("upload"),
    h("strong", {}, "Choose a file, or drop it here"),
    h("span.hint", {}, "The zip as you downloaded it, or its JSON"),
  );
}

/** @param {string} name @param {number} sent */
function progress(name, sent) {
  const uploading = sent < 1;
  const text = uploading ? `Uploading ${name}: ${Math.floor(sent * 100)}%` : `Importing ${name}…`;
  return h(
    "div.drop",
    {},
    h("strong", {}, text),
    h("progress", {
      key: String(uploading),
      "aria-label": "Import progress",
      ...(uploading && { value: sent }),
    }),
    h("span.hint", {}, "You can close this and keep working."),
  );
}

/** @param {ImportResult} result */
function summary({ conversations, messages, projects }) {
  if (messages && !conversations && !projects)
    return `Added ${count(messages, "message")} to conversations that were already here.`;
  const counts = Object.entries({ conversation: conversations, message: messages, project: projects });
  const added = counts.filter(([, total]) => total).map(([noun, total]) => count(total, noun));
  return added.length
    ? `Imported ${new Intl.ListFormat("en-GB").format(added)}.`
    : "Nothing new was imported.";
}

/** For someone who closed the dialog. @param {ImportState} state */
function notice({ result, failure }) {
  if (!result) return `The import failed. ${failure}`;
  return result.skipped.length ? `${summary(result)} Some of the file was skipped.` : summary(result);
}

/** @param {App} app @param {ImportResult} result */
function outcome(app, result) {
  const skipped = result.skipped.map(({ reason, count, conversations = [] }) => {
    const named = conversations.map(({ id, title }) =>
      h("li", { onclick: closeDialog }, link(app, { page: "conversation", id }, { dir: "auto" }, title)),
    );
    const more = count > named.length && h("li", {}, `and ${number(count - named.length)} more`);
    return h(
      "li",
      {},
      `Skipped ${reason}: ${number(count)}`,
      named.length > 0 && h("ul.links", {}, named, more),
    );
  });
  return h(
    "div.callout",
    {},
    icon("check"),
    h("div", {}, h("strong", {}, summary(result)), h("ul", {}, skipped)),
  );
}

/** After a link has opened its conversation behind the dialog. @param {MouseEvent} event */
function closeDialog(event) {
  if (event.defaultPrevented && event.target instanceof Element) event.target.closest("dialog")?.close();
}
