// Reports and insights, of the workspace or of the whole platform.

import { INSIGHTS, REPORTS } from "../api/quality-documents.js";
import { Loader } from "./loader.js";
import { PagedList } from "./paged-list.js";

/** @import { App } from "./app.js" */
/** @typedef {"workspace" | "platform"} Scope */

/** @extends {PagedList<import("#schema").FeedbackReport>} */
export class Reports extends PagedList {
  /** @override */
  choices = { rating: "", assistant: "" };

  /** @param {App} app @param {Scope} scope */
  constructor(app, scope) {
    super(app, {
      step: 10,
      keyOf: (report) => report.id,
      fetchPage: async (first, after) => {
        const { rating, assistant } = this.choices;
        const variables = { rating: rating || null, assistant: assistant || null, first, after };
        const data = await app.client.query(REPORTS, { ...variables, ofPlatform: scope === "platform" });
        const page = data[scope]?.feedbackReports;
        return { items: page?.nodes ?? [], pageInfo: page?.pageInfo };
      },
    });
    this.scope = scope;
  }
}

export class Insights extends Loader {
  /** @type {import("#schema").InsightCounts | null} */
  counts = null;
  /** @override */
  choices = { days: "30", assistant: "", orderBy: "SENT" };
  documentsShown = 10;
  /** On a page of reports, these take their place. */
  inFront = false;

  /** @param {App} app @param {Scope} scope */
  constructor(app, scope) {
    super(app);
    this.scope = scope;
  }

  /** @override */
  refresh() {
    return this.load("refresh", async () => {
      const { days, assistant, orderBy } = this.choices;
      const variables = {
        days: Number(days),
        assistant: assistant || null,
        orderBy,
        first: this.documentsShown,
      };
      const data = await this.app.client.query(INSIGHTS, {
        ...variables,
        ofPlatform: this.scope === "platform",
      });
      this.counts = data[this.scope]?.insights ?? null;
    });
  }
}
