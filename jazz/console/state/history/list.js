import { ANY_ARCHIVED, CONVERSATIONS } from "../../api/list-documents.js";
import { PagedList } from "../paged-list.js";

/** @import { Conversation, ConversationEdge } from "#schema" */
/** @import { App } from "../app.js" */
/** @typedef {import("#schema").ConversationFilter} Filter */

const PAGE = 30;
export const LARGEST_SELECTION = 100;

/** Conversations by their last message, newest first. @extends {PagedList<ConversationEdge>} */
export class ConversationList extends PagedList {
  /** Where it was scrolled to, for when it is shown again. */
  scrollTop = 0;
  /** @type {Set<string>} */
  selected = new Set();
  /** The list of all conversations is empty only because they are archived. */
  allArchived = false;

  /** @param {App} app @param {Filter} filter */
  constructor(app, filter) {
    super(app, {
      step: PAGE,
      keyOf: ({ node }) => node.id,
      shows: ["Conversation", "Project"],
      async fetchPage(first, after) {
        const { conversations } = await app.client.query(CONVERSATIONS, { filter, first, after });
        return { items: conversations.edges, pageInfo: conversations.pageInfo };
      },
    });
    this.filter = filter;
  }

  /** @override @param {import("../changes.js").Change} change */
  touchedBy({ type, id, node }) {
    const rows = this.edges.map((edge) => edge.node);
    if (!id) return this.shows.includes(type);
    if (node?.__typename === "Project")
      return rows.some(
        ({ project }) => project?.id === id && (project.name !== node.name || project.shared !== node.shared),
      );
    if (rows.some((row) => row.id === id || row.project?.id === id)) return true;
    if (node?.__typename !== "Conversation") return this.allArchived;
    const { projectId, pinned = node.pinned, archived = false } = this.filter;
    const isOwnOrFiled = projectId ? projectId === node.project?.id : node.viewerCanEdit;
    return isOwnOrFiled && pinned === node.pinned && archived !== (node.state !== "ARCHIVED");
  }

  get edges() {
    return this.items;
  }

  /** Shows a change without waiting for the next refresh. @param {Conversation} node */
  putFirst(node) {
    this.items = [{ node, match: null }, ...this.items.filter((edge) => edge.node.id !== node.id)];
  }

  get selection() {
    return this.edges.map(({ node }) => node).filter(({ id }) => this.selected.has(id));
  }

  /** @protected @override @param {ConversationEdge[]} kept @param {string | null} after @param {number} size */
  async fill(kept, after, size) {
    await super.fill(kept, after, size);
    this.selected = new Set(this.selection.map(({ id }) => id));
    if (this.edges.length || this.filter.archived !== false) return;
    this.allArchived = (await this.app.client.query(ANY_ARCHIVED)).conversations.nodes.length > 0;
  }
}
