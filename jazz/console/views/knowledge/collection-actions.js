// Creating, changing and deleting a collection.

import { COLLECTION_CREATE, COLLECTION_DELETE, COLLECTION_UPDATE } from "../../api/knowledge-documents.js";
import { field, toggle } from "../../ui/controls.js";
import { initially, openDialog } from "../../ui/dialog.js";
import { isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { menuButton } from "../../ui/menu.js";

/** @import { Collection } from "#schema" */
/** @import { App } from "../../state/app.js" */

const KEY =
  "Names it in sync and in assistants, and never changes. Letters from A to Z, digits, dots, hyphens and underscores.";
const PERMISSION =
  "Only those who hold it can read the documents. Leave it empty for everyone in the workspace.";
const EVERYONE =
  "All of the platform’s workspaces can read it, so it has no permission. This cannot be changed later.";

/** @param {App} app @param {Collection} collection */
export function collectionMenu(app, collection) {
  return menuButton("Collection actions", () => [
    { icon: "edit", label: "Edit", run: () => editCollection(app, collection) },
    {
      icon: "trash",
      label: "Delete",
      danger: true,
      run: () =>
        app.attempt(async () => {
          // The page may be behind a sync.
          const [now] = await app.client.nodes([collection.id], "Collection", "documentCount");
          deleteCollection(app, { ...collection, ...now });
        }),
    },
  ]);
}

/** @param {App} app @param {Collection} [collection] Omitted, one is created. */
export function editCollection(app, collection) {
  /** @param {"name" | "key" | "description" | "permission"} name @param {boolean} [required] */
  const input = (name, required) =>
    h("input", { name, required, dir: "auto", ...initially(collection?.[name]) });
  openDialog(app, {
    title: collection ? "Edit collection" : "New collection",
    subject: collection?.id,
    body: () => [
      field("Name", input("name", true)),
      !collection && field("Key", input("key", true), KEY),
      field("Description", input("description")),
      collection?.audience !== "EVERYONE" && field("Permission", input("permission"), PERMISSION),
      !collection &&
        app.overview.allows("platform:admin") &&
        toggle("For every workspace", EVERYONE, { name: "everyone" }),
    ],
    action: collection ? "Save" : "Create collection",
    async submit({ everyone, ...typed }) {
      // Only what was changed here, so as not to undo a colleague's change.
      const changed = Object.entries(typed).filter(
        ([name, text]) => text !== (Reflect.get(collection ?? {}, name) ?? ""),
      );
      const input = Object.fromEntries(
        changed.map(([name, text]) => [name, name === "name" ? text : text.trim() || null]),
      );
      if (collection) return app.change("Collection", COLLECTION_UPDATE, { id: collection.id, input });
      const audience = everyone ? "EVERYONE" : "WORKSPACE";
      const created = await app.client.mutate(COLLECTION_CREATE, { input: { key: "", ...input, audience } });
      app.navigate({ page: "collection", id: created.collection.id });
    },
  });
}

/** @param {App} app @param {Collection} collection */
function deleteCollection(app, { id, name, documentCount, audience, permission }) {
  openDialog(app, {
    title: "Delete this collection?",
    body: () => [
      h("p", {}, `This deletes “${isolated(name)}” and its ${count(documentCount, "document")} for good.`),
      audience === "EVERYONE" && h("p", {}, "Every workspace loses it."),
      permission && h("p", {}, "The reports of answers that drew on it are deleted too."),
      h("p", {}, "Answers stay, but their citations of it will no longer open."),
    ],
    action: "Delete collection",
    danger: true,
    async submit() {
      await app.client.mutate(COLLECTION_DELETE, { id });
      app.navigate({ page: "knowledge" });
    },
  });
}
