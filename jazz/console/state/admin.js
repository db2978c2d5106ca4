import { ACTIVITY, ADMIN, TOP_USAGE } from "../api/admin-documents.js";
import { Loader } from "./loader.js";
import { LARGEST_PAGE, PagedList } from "./paged-list.js";

/** @import { AuditEvent, UsageRow, Workspace } from "#schema" */
/** @import { App } from "./app.js" */
/** @import { PageInfo } from "./paged-list.js" */

const ROWS = 10;

/** The workspace's settings and activity, and one month of its usage. */
export class Admin extends Loader {
  /** @type {Workspace | null} */
  workspace = null;
  /** @override @type {Loader["shows"]} */
  shows = ["Workspace", "Project", "Reply"];
  monthsBack = 0;
  report = monthlyReport(this.app, utcMonthBefore(0));
  activity = new Activity(this.app);

  /** @override */
  refresh() {
    return this.load("refresh", async () => {
      const month = utcMonthBefore(this.monthsBack);
      const report = month === this.report.month ? this.report : monthlyReport(this.app, month);
      const lists = [report.people, report.models, this.activity];
      const [{ workspace }] = await Promise.all([
        this.app.client.query(ADMIN, { month }),
        ...lists.map((list) => list.refresh()),
      ]);
      [this.workspace, this.report] = [workspace, report];
    });
  }

  /** @param {number} months */
  stepBack(months) {
    this.monthsBack = Math.max(0, this.monthsBack + months);
    return this.refresh();
  }
}

/** As `2026-12`. @param {number} monthsBack */
function utcMonthBefore(monthsBack) {
  const now = new Date();
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - monthsBack)).toISOString().slice(0, 7);
}

/** @param {App} app @param {string} month */
function monthlyReport(app, month) {
  /** @param {"PERSON" | "MODEL"} groupBy @returns {PagedList<UsageRow>} */
  const heaviestFirst = (groupBy) =>
    new PagedList(app, {
      step: ROWS,
      keyOf: (/** @type {UsageRow} */ row) => row.key,
      async fetchPage(first, after) {
        const { workspace } = await app.client.query(TOP_USAGE, { groupBy, month, first, after });
        return { items: workspace.usageReport?.nodes ?? [], pageInfo: workspace.usageReport?.pageInfo };
      },
    });
  return { month, people: heaviestFirst("PERSON"), models: heaviestFirst("MODEL") };
}

/** The audit log. @extends {PagedList<AuditEvent>} */
export class Activity extends PagedList {
  /** The dates are the reader's own days, and both count. @override */
  choices = { action: "", actorId: "", from: "", to: "" };

  /** @param {App} app */
  constructor(app) {
    super(app, {
      step: ROWS,
      keyOf: (event) => event.id,
      fetchPage: async (first, after) => {
        const { workspace } = await app.client.query(ACTIVITY, {
          ...this.#given,
          first: LARGEST_PAGE,
          after,
        });
        return workspace.auditEvents ? foldBulkDeletes(workspace.auditEvents, first) : { items: [] };
      },
    });
  }

  get #given() {
    const { action, actorId, from, to } = this.choices;
    // A year that is still being typed, such as 0020, is no limit yet.
    /** @param {string} day @param {string} time */
    const at = (day, time) => (/^[12]\d{3}-/.test(day) ? new Date(`${day}T${time}`).toISOString() : "");
    const all = { action, actorId: actorId.trim(), from: at(from, "00:00"), to: at(to, "24:00") };
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
  }

  download() {
    return this.app.client.save(`audit.csv?${new URLSearchParams(this.#given)}`);
  }
}

/**
 * The log has an event for each conversation of a bulk delete, all with one time. They become one row.
 * @param {{edges: {cursor: string, node: AuditEvent}[], pageInfo: PageInfo}} page @param {number} limit
 */
function foldBulkDeletes({ edges, pageInfo }, limit) {
  const acts = Map.groupBy(edges, ({ node }) =>
    node.action === "CONVERSATION_DELETED" ? `${node.createdAt} ${node.actorId}` : node.id,
  );
  // The last act may continue on the next page, so it is left for that one.
  const complete = pageInfo.hasNextPage && acts.size > 1 ? acts.size - 1 : acts.size;
  const shown = [...acts.values()].slice(0, Math.min(limit, complete));
  return {
    items: shown.map((act) => ({
      ...act[0].node,
      count: act.reduce((sum, { node }) => sum + node.count, 0),
    })),
    pageInfo: {
      hasNextPage: pageInfo.hasNextPage || shown.length < acts.size,
      endCursor: shown.at(-1)?.at(-1)?.cursor ?? null,
    },
  };
}
