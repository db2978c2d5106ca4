// What can be done to one conversation, or to a selection.

import { expected } from "../../api/client.js";
import { ARCHIVE, DELETE, MOVE, PIN, RENAME, RESTORE, UNPIN } from "../../api/list-documents.js";
import { ConversationList } from "../../state/history/list.js";
import { field } from "../../ui/controls.js";
import { initially, openDialog, redrawDialogs } from "../../ui/dialog.js";
import { directed, direction } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { count, number } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { menuButton } from "../../ui/menu.js";
import { focusComposer } from "../focus.js";
import { restrictedWarning } from "../knowledge/restricted.js";
import { isShared, plainName, quotedName } from "./titles.js";

/** @import { Conversation } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @import { MenuItem } from "../../ui/menu.js" */

/** @param {Conversation[]} conversations */
const idsOf = (conversations) => conversations.map(({ id }) => id);

/** @param {App} app @param {Conversation[]} conversations */
const named = (app, conversations) =>
  conversations.length === 1
    ? quotedName(app, conversations[0])
    : count(conversations.length, "conversation");

/** @param {App} app @param {Conversation} conversation @param {string} [label] */
export function conversationMenu(app, conversation, label = `Actions for ${plainName(app, conversation)}`) {
  const { id, pinned, viewerCanEdit } = conversation;
  /** @type {MenuItem} */
  const download = {
    icon: "download",
    label: "Download as Markdown",
    run: () => app.attempt(() => app.client.download(id)),
  };
  const pin = () => app.attempt(() => app.change("Conversation", pinned ? UNPIN : PIN, { id }));
  return menuButton(label, () => {
    if (!viewerCanEdit) return [download];
    return [
      { icon: "edit", label: "Rename", run: () => rename(app, conversation) },
      { icon: "pin", label: pinned ? "Unpin" : "Pin", run: pin },
      download,
      ...bulkActions(app, [conversation]),
    ];
  });
}

/** @param {App} app @param {Conversation[]} conversations @returns {MenuItem[]} */
export function bulkActions(app, conversations) {
  return [
    { icon: "folder", label: "Move", run: () => app.attempt(() => move(app, conversations)) },
    conversations.every(({ state }) => state === "ARCHIVED")
      ? { icon: "archive", label: "Restore", run: () => restore(app, conversations) }
      : { icon: "archive", label: "Archive", run: () => archive(app, conversations) },
    { icon: "trash", label: "Delete", danger: true, run: () => remove(app, conversations) },
  ];
}

/**
 * The server changes all or none, so one that was deleted elsewhere would hold up the rest. Gives those changed.
 * @param {App} app @param {string} document @param {Conversation[]} conversations @param {object} [variables]
 * @returns {Promise<Conversation[]>}
 */
async function changeRemaining(app, document, conversations, variables) {
  try {
    await app.client.mutate(document, { ...variables, ids: idsOf(conversations) });
    return conversations;
  } catch (error) {
    if (expected(error).code !== "NOT_FOUND") throw error;
    const remaining = await thoseWith(app, conversations, "id");
    if (remaining.length === conversations.length) throw error; // It is the project that is gone.
    return remaining.length ? changeRemaining(app, document, remaining, variables) : [];
  }
}

/** @param {App} app @param {Conversation[]} conversations @param {"id" | "drawsOnRestricted"} field */
async function thoseWith(app, conversations, field) {
  const nodes = await app.client.nodes(idsOf(conversations), "Conversation", field);
  return conversations.filter((_, index) => nodes[index]?.[field]);
}

/** Null if none drew on a restricted collection. @param {App} app @param {Conversation[]} conversations */
async function warningFor(app, conversations) {
  const restricted = await thoseWith(app, conversations, "drawsOnRestricted");
  return restricted.length ? restrictedWarning(named(app, restricted)) : null;
}

/** @param {App} app @param {string} verb @param {Conversation[]} asked @param {Conversation[]} changed */
function outcome(app, verb, asked, changed) {
  const gone = asked.length - changed.length;
  if (!changed.length) return `${named(app, asked)} had already been deleted`;
  return `${verb} ${named(app, changed)}${gone ? `; ${number(gone)} had already been deleted` : ""}`;
}

/** Asks first if that would publish any. @param {App} app @param {Conversation[]} conversations */
export function restore(app, conversations) {
  const published = conversations.filter((each) => isShared({ ...each, state: "ACTIVE" }));
  if (!published.length) return app.attempt(() => bringBack(app, conversations));
  const warning = `Colleagues will be able to read ${named(app, published)} in a shared project, and to open the attachments.`;
  return app.attempt(async () => {
    const restricted = await warningFor(app, published);
    openDialog(app, {
      title: "Restore and share?",
      body: () => [h("p", {}, warning), restricted],
      action: "Restore",
      submit: () => bringBack(app, conversations),
    });
  });
}

/** @param {App} app @param {Conversation[]} conversations */
async function bringBack(app, conversations) {
  const restored = await changeRemaining(app, RESTORE, conversations);
  await app.catchUp({ type: "Conversation" });
  app.toast(outcome(app, "Restored", conversations, restored));
}

/** @param {App} app @param {Conversation[]} conversations */
function archive(app, conversations) {
  return app.attempt(async () => {
    const archived = await putAway(app, ARCHIVE, conversations);
    const undo = archived.length
      ? { label: "Undo", run: () => app.attempt(() => bringBack(app, archived)) }
      : undefined;
    app.toast(outcome(app, "Archived", conversations, archived), undo);
  });
}

/** @param {App} app @param {Conversation[]} conversations */
function remove(app, conversations) {
  const name = named(app, conversations);
  openDialog(app, {
    title: conversations.length === 1 ? "Delete this conversation?" : `Delete ${name}?`,
    body: () =>
      h(
        "p",
        {},
        `This deletes ${name} and every message for good, with the attached files that nothing else uses. It cannot be undone.`,
      ),
    action: "Delete",
    danger: true,
    async submit() {
      const deleted = await putAway(app, DELETE, conversations);
      if (deleted.length < conversations.length) app.toast(outcome(app, "Deleted", conversations, deleted));
    },
  });
}

/** Starts afresh if the open conversation is among them. @param {App} app @param {string} document @param {Conversation[]} conversations */
async function putAway(app, document, conversations) {
  const changed = await changeRemaining(app, document, conversations);
  if (idsOf(conversations).includes(app.place)) {
    app.navigate(app.home);
    focusComposer(app);
  }
  await app.catchUp({ type: "Conversation" });
  return changed;
}

/** @param {App} app @param {Conversation} conversation */
function rename(app, { id, title }) {
  openDialog(app, {
    title: "Rename conversation",
    subject: id,
    body: () =>
      field(
        "Title",
        h("input", { name: "title", required: true, dir: direction(title), ...initially(title) }),
      ),
    action: "Rename",
    submit: (values) => app.change("Conversation", RENAME, { id, title: values.title }),
  });
}

/** @param {App} app @param {Conversation[]} conversations */
async function move(app, conversations) {
  const anyShared = app.overview.projects.some(({ shared }) => shared);
  const restricted = anyShared && (await warningFor(app, conversations));
  let publishes = false;
  const homes = new Set(conversations.map(({ project }) => project?.id ?? ""));
  /** @param {{id: string, name: string, shared?: boolean}} project */
  const choice = ({ id, name, shared }) =>
    h(
      "label.choice",
      { key: id },
      h("input", {
        type: "radio",
        name: "projectId",
        value: id,
        required: true,
        onchange() {
          publishes = Boolean(shared);
          redrawDialogs(app);
        },
        created: (input) => (input.checked = homes.size === 1 && homes.has(id)),
      }),
      directed("span.clip", name),
      shared && h("span.badge", {}, icon("people"), "Colleagues can read it"),
    );
  const places = [{ id: "", name: "No project" }, ...app.overview.projects];
  openDialog(app, {
    title: `Move ${named(app, conversations)}`,
    body: () => [
      h("div.choices", { role: "radiogroup", "aria-label": "Project" }, places.map(choice)),
      publishes && restricted,
      anyShared && h("p.hint", {}, "In a shared project, colleagues can open the attachments too."),
      !app.overview.projects.length &&
        h("p.hint", {}, "You have no projects yet. Create one with the + beside Projects, in the sidebar."),
    ],
    action: "Move",
    async submit({ projectId }) {
      const moved = await changeRemaining(app, MOVE, conversations, { projectId: projectId || null });
      if (app.page.list instanceof ConversationList) app.page.list.selected.clear();
      await app.catchUp({ type: "Conversation" });
      app.toast(outcome(app, "Moved", conversations, moved));
    },
  });
}
