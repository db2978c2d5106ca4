// Rating an answer, commenting on it, and sharing that as a report.

import { explain, JazzError } from "../../api/client.js";
import { FEEDBACK_SET } from "../../api/documents.js";
import { PREVIEW } from "../../api/quality-documents.js";
import { field, toggle } from "../../ui/controls.js";
import { initially, openDialog } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { exchangeView } from "./exchange.js";

/** @import { FeedbackPreview, Message } from "#schema" */
/** @import { Thread } from "../../state/history/thread.js" */

const WITHDRAWN = "Your report was withdrawn.";
const PRIVATE = "Otherwise administrators see totals only, never your comment or the conversation.";
const UNSEEN = "Nothing was saved, because what would be shared has not loaded.";

/** @param {Thread} thread @param {Message} message @param {object} given */
async function setFeedback(thread, { id, version }, given) {
  await thread.update((await thread.app.client.mutate(FEEDBACK_SET, { id, version, ...given })).message);
}

/** Pressing the rating that is already given clears it; the other one keeps the comment. Either withdraws a report.
 * @param {Thread} thread @param {Message} message @param {"UP" | "DOWN"} pressed */
export async function rate(thread, message, pressed) {
  const { app } = thread;
  const { rating, comment, shared } = message.feedback ?? {};
  /** @param {object} given */
  const set = (given) => app.attempt(() => setFeedback(thread, message, given));
  const clears = rating === pressed;
  if (!(await set(clears ? { rating: null } : { rating: pressed, comment }))) return;
  if (clears && comment) {
    const text = `Your rating and comment were removed.${shared ? ` ${WITHDRAWN}` : ""}`;
    app.toast(text, { label: "Undo", run: () => set({ rating, comment }) });
  } else if (shared) app.toast(WITHDRAWN);
}

/** @param {Thread} thread @param {Message} message */
export function comment(thread, message) {
  const [{ app }, { id, version, feedback }] = [thread, message];
  let share = feedback?.shared ?? false;
  /** @type {FeedbackPreview | null} */
  let preview = null;
  let failure = "";

  /** @param {boolean} wanted */
  async function setSharing(wanted) {
    [share, preview, failure] = [wanted, null, ""];
    dialog?.redraw();
    if (!share) return;
    try {
      preview = (await app.client.query(PREVIEW, { id, version })).feedbackPreview;
    } catch (error) {
      failure = explain(error);
    }
    dialog?.redraw();
  }

  const dialog = openDialog(app, {
    title: feedback?.rating === "UP" ? "What was good about it?" : "What went wrong?",
    subject: `${id}:${version}`,
    body: () => [
      field("Comment", h("textarea", { name: "comment", rows: 3, ...initially(feedback?.comment) })),
      toggle(
        "Share with reviewers",
        feedback?.shared ? "Switch this off to withdraw your report." : PRIVATE,
        {
          checked: share,
          onchange: (event) => setSharing(event.target.checked),
        },
      ),
      share && preview && [h("p", { role: "status" }, readers(preview)), exchangeView(preview)],
      share && failure && h("p.error", { role: "alert" }, failure),
    ],
    action: "Save",
    async submit({ comment }) {
      if (share && !preview) throw new JazzError({ code: "INVALID_INPUT", message: UNSEEN });
      const withPlatform = preview?.forPlatform ?? false;
      await setFeedback(thread, message, { rating: feedback?.rating, comment, share, withPlatform });
      if (share !== feedback?.shared) app.toast(share ? "Your report was shared." : WITHDRAWN);
    },
  });
  if (share) setSharing(true);
}

/** @param {FeedbackPreview} preview */
function readers({ permissions, forPlatform }) {
  const colleagues = `Colleagues who hold ${new Intl.ListFormat("en-GB").format(permissions)}`;
  return [
    permissions.length > 1 && "This answer drew on a restricted collection. ",
    h("strong", {}, colleagues, forPlatform && ", and the provider of this product,"),
    " will read your rating, your comment and what follows, without your name.",
  ];
}
