// The list of collections, and one collection.

import { button, emptyState, loadFailure, more, skeleton } from "../../ui/controls.js";
import { directed, isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { count, number, when } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { card } from "../admin/cards.js";
import { chooseFiles, dropTarget, unreadPages } from "../files.js";
import { link, pageLink } from "../link.js";
import { passageView, placeOf } from "../thread/citations.js";
import { collectionMenu, editCollection } from "./collection-actions.js";
import { addFiles, addFolder, documentMenu } from "./document-actions.js";

/** @import { Collection, StoredDocument } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @import { Collections, Documents } from "../../state/knowledge.js" */
/** @import { Page } from "../shell/shell.js" */

/** @param {Collection} collection */
function facts({ documentCount, indexingCount, audience, permission }) {
  return [
    count(documentCount, "document"),
    indexingCount && `${number(indexingCount)} being indexed`,
    audience === "EVERYONE" && "For every workspace",
    permission && `Needs ${isolated(permission)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {App} app @param {{collections: Collections}} shown @returns {Page} */
export function knowledgePage(app, { collections }) {
  const { items, loaded, error } = collections;
  /** @param {Collection} collection */
  const row = (collection) => {
    const { id, name, permission } = collection;
    const text = [directed("strong.clip", name), h("span.hint.clip", {}, facts(collection))];
    return h(
      "li",
      { key: id },
      icon(permission ? "lock" : "book"),
      link(app, { page: "collection", id }, {}, text),
    );
  };
  const purpose = `${app.name} searches the documents in these collections for each question, and cites them.`;
  const content = () => {
    if (!loaded) return error ? loadFailure(error, () => collections.refresh()) : skeleton();
    if (!items.length)
      return emptyState(
        "book",
        "No collections yet",
        `A collection holds documents for ${app.name} to search and cite, such as a manual.`,
      );
    return [h("p.hint", {}, purpose), h("ul.listing", { "aria-label": "Collections" }, items.map(row))];
  };
  return {
    title: "Knowledge",
    actions:
      app.overview.allows("knowledge:manage") &&
      button([icon("plus"), "New collection"], () => editCollection(app)),
    body: h("div.scroller", { key: "knowledge" }, h("div.column.admin.knowledge", {}, content())),
  };
}

/** @param {App} app @param {{documents: Documents}} shown @returns {Page} */
export function collectionPage(app, { documents }) {
  const { collection, loaded, error } = documents;
  const crumb = link(app, { page: "knowledge" }, {}, "Knowledge");
  if (!collection) {
    const gone = emptyState("book", "This collection is not here", "It was deleted, or you may not read it.");
    return {
      title: "Collection",
      crumb,
      body: loaded ? gone : error ? loadFailure(error, () => documents.refresh()) : skeleton(),
    };
  }
  const { id, key, name, description, viewerCanEdit, viewerCanRead, documentCount } = collection;
  const about = h(
    "div",
    {},
    description && directed("p", description),
    h("p.hint", {}, facts(collection), viewerCanEdit && [" · Key: ", h("code", {}, key)]),
    !viewerCanRead && h("p.hint", {}, "You lack its permission, so you cannot open or search its documents."),
  );
  return {
    title: name,
    crumb,
    actions: viewerCanEdit && collectionMenu(app, collection),
    body: h(
      "div.scroller",
      { key: id, ...(viewerCanEdit && dropTarget((files) => addFiles(documents, files))) },
      h(
        "div.column.admin.knowledge",
        {},
        about,
        viewerCanRead && documentCount > 0 && trial(documents),
        shelf(documents, collection),
      ),
    ),
  };
}

/** @param {Documents} documents */
function trial(documents) {
  const { app, question, found } = documents;
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    app.attempt(() => documents.tryQuestion());
  };
  const input = h("input", {
    "aria-label": "Question",
    placeholder: "How do I…?",
    required: true,
    dir: "auto",
    value: question,
    oninput: (event) => (documents.question = event.target.value),
  });
  const passages = found?.map((passage, index) => {
    const summary = h("summary", {}, icon("right"), directed("span.clip", placeOf({ passage })));
    return h("details.disclosure.passage", { open: index === 0 }, summary, passageView(app, passage));
  });
  const outcome = found?.length
    ? `It finds ${count(found.length, "passage")}, the best first.`
    : "No passage bears on it.";
  return card("Try a question", [
    h("form.trial", { onsubmit }, h("div.field", {}, input), h("button.button", {}, "Try")),
    h("p.hint", { role: "status" }, found && outcome),
    passages,
  ]);
}

/** @param {Documents} documents @param {Collection} collection */
function shelf(documents, { viewerCanEdit, documentCount }) {
  const { items, choices, cursor, error } = documents;
  const adding = h(
    "div.buttons",
    {},
    button("Add files", () => chooseFiles((files) => addFiles(documents, files))),
    button("Add a folder", () =>
      chooseFiles((files) => addFolder(documents, files), { webkitdirectory: true }),
    ),
  );
  const search = h("input", {
    type: "search",
    "aria-label": "Find by title or path",
    placeholder: "Find by title or path",
    value: choices.search,
    oninput: (event) => documents.narrow({ search: event.target.value }),
  });
  const none = documentCount
    ? "No title or path has that."
    : viewerCanEdit
      ? "Drop documents here."
      : "It is empty.";
  const body = [
    uploads(documents),
    (documentCount > 0 || choices.search) && h("div.search", {}, icon("search"), search),
    error && h("p.error", { role: "alert" }, error),
    items.length
      ? h(
          "ul.files",
          {},
          items.map((document) => documentRow(documents, document)),
        )
      : h("p.hint", {}, none),
    cursor && more("More documents", cursor, () => documents.loadMore()),
  ];
  return card("Documents", body, viewerCanEdit && adding);
}

/** @param {Documents} documents */
function uploads(documents) {
  const { done, total } = documents.progress;
  const failures = [...documents.failures.values()];
  const dismiss = () => {
    documents.failures.clear();
    documents.app.redraw();
  };
  return [
    done < total &&
      h(
        "div.callout",
        {},
        h("progress", { "aria-label": "Uploading", max: total, value: done }),
        h("div", {}, `Uploaded ${number(done)} of ${number(total)}. Keep this tab open.`),
        button("Stop", () => documents.stop()),
      ),
    failures.length > 0 &&
      h(
        "div.callout.failure",
        { role: "alert" },
        h(
          "div",
          {},
          h("strong", {}, `Could not add ${count(failures.length, "file")}`),
          h(
            "ul",
            {},
            failures.map(({ page, reason }) => h("li", {}, `${isolated(page.path)}: ${reason}`)),
          ),
        ),
        button("Try again", () => documents.upload(failures.map(({ page }) => page))),
        button("Dismiss", dismiss),
      ),
  ];
}

/** @param {Documents} documents @param {StoredDocument} document */
function documentRow(documents, document) {
  const { path, title, url, status, error, updatedAt, file } = document;
  const text = h(
    "div",
    {},
    h("p.clip", {}, pageLink(url, title)),
    h("p.hint.clip", {}, `${isolated(path)} · ${when(updatedAt)}`),
    error ? h("p.error", {}, error) : unreadPages(file) && h("p.hint", {}, unreadPages(file)),
  );
  const badge = status === "INDEXING" && h("span.badge.waiting", {}, "Indexing");
  return h(
    "li",
    { key: path },
    icon(error ? "alert" : "page"),
    text,
    badge,
    documentMenu(documents, document),
  );
}
