// The GraphQL documents of the Admin page.

import { fragment, mutation, NEXT, query } from "./graphql.js";

const USAGE = `nodes { ${fragment("UsageRow", "key requests inputTokens outputTokens costUsd")} }`;
const EVENT = fragment("AuditEvent", "id action actorId subjectId detail count createdAt");
const WORKSPACE = fragment(
  "Workspace",
  `organizationName instructions aiEnabled toolsEnabled recallEnabled shareFeedbackWithPlatform
  monthlyTokens monthlyTokensPerPerson retentionDays plan { monthlyTokens fileBytes models }
  usage { remainingTokens } feedbackTotals { model up down }
  days: usageReport(groupBy: DAY, month: $month) { ${USAGE} }`,
);

export const ADMIN = query("Admin", `($month: String) { workspace { ${WORKSPACE} } }`);

export const TOP_USAGE = query(
  "TopUsage",
  `($groupBy: UsageGrouping!, $month: String, $first: Int!, $after: String) {
    workspace {
      usageReport(groupBy: $groupBy, month: $month, orderBy: TOKENS, first: $first, after: $after) {
        ${USAGE} ${NEXT}
      }
    }
  }`,
);

export const ACTIVITY = query(
  "Activity",
  `($action: AuditAction, $actorId: String, $from: DateTime, $to: DateTime, $first: Int!, $after: String) {
    workspace {
      auditEvents(action: $action, actorId: $actorId, from: $from, to: $to, groupExpiries: true, first: $first, after: $after) {
        edges { cursor node { ${EVENT} } } ${NEXT}
      }
    }
  }`,
);

export const RETENTION_EFFECT = query(
  "RetentionEffect",
  `($days: Int!) {
    workspace { retentionDays conversationsPastRetention(days: $days) }
  }`,
);

export const WORKSPACE_UPDATE = mutation("workspaceUpdate", { input: "WorkspaceUpdateInput!" });
