// The GraphQL documents for reports and insights.

import { fragment, NEXT, query } from "./graphql.js";

const EXCHANGE = "question answer assistantKey model toolNames citedTitles";

/** Selects it of the workspace, or of the whole platform. @param {string} field */
const scoped = (field) =>
  `workspace @skip(if: $ofPlatform) { ${field} } platform @include(if: $ofPlatform) { ${field} }`;

export const PREVIEW = query(
  "Preview",
  `($id: ID!, $version: Int) {
    feedbackPreview(id: $id, version: $version) {
      ${fragment("FeedbackPreview", `${EXCHANGE} permissions forPlatform`)}
    }
  }`,
);

const REPORT = fragment("FeedbackReport", `${EXCHANGE} id workspaceId rating comment createdAt`);
export const REPORTS = query(
  "Reports",
  `($ofPlatform: Boolean!, $rating: Rating, $assistant: String, $first: Int!, $after: String) {
    ${scoped(`feedbackReports(rating: $rating, assistant: $assistant, first: $first, after: $after) {
      nodes { ${REPORT} } ${NEXT}
    }`)}
  }`,
);

const COUNTS = fragment("ReplyCounts", "key replies up down failedToolCalls searches searchesWithoutPassage");
const ALL_COUNTS = fragment(
  "InsightCounts",
  `days(assistant: $assistant) { ${COUNTS} } assistants { ${COUNTS} }
  documents(orderBy: $orderBy, first: $first) { path title url sent cited ratedDown }`,
  "Insights",
);
export const INSIGHTS = query(
  "Insights",
  `($ofPlatform: Boolean!, $days: Int!, $assistant: String, $orderBy: DocumentOrder!, $first: Int!) {
    ${scoped(`insights(days: $days) { ${ALL_COUNTS} }`)}
  }`,
);
