// The audit log: its filters, and its events in words.

import { button, field } from "../../ui/controls.js";
import { isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { count, dateTime } from "../../ui/format.js";
import { allowance, describePlan } from "./admin-settings.js";
import { pagedCard, picker, table } from "./cards.js";

/** @import { AuditAction, AuditEvent, Project } from "#schema" */

/** @type {Record<AuditAction, string>} */
const ACTIONS = {
  SETTINGS_CHANGED: "Changed settings",
  TOOL_CALLED: "Called a tool",
  PROJECT_SHARED: "Shared a project",
  PROJECT_UNSHARED: "Stopped sharing a project",
  PROJECT_DELETED: "Deleted a project",
  CONVERSATION_DELETED: "Deleted a conversation",
  CONVERSATION_EXPIRED: "Conversations expired",
  CONVERSATION_EXPORTED: "Exported a conversation",
  HISTORY_EXPORTED: "Exported a whole history",
  FILE_DELETED: "Deleted a file",
  COLLECTION_CREATED: "Created a collection",
  COLLECTION_CHANGED: "Changed a collection",
  COLLECTION_DELETED: "Deleted a collection",
  DOCUMENT_SAVED: "Saved a document",
  DOCUMENT_DELETED: "Deleted a document",
  PERSON_ERASED: "Erased a person",
  MENTIONS_ERASED: "Erased what mentioned someone",
  WORKSPACE_ERASED: "Erased a workspace",
};

/** @type {Record<string, (value: any) => string>} */
const SETTINGS = {
  aiEnabled: (on) => `Switched Jazz ${on ? "on" : "off"}`,
  toolsEnabled: (on) => `Switched tools ${on ? "on" : "off"}`,
  recallEnabled: (on) => `Switched recall ${on ? "on" : "off"}`,
  shareFeedbackWithPlatform: (on) => `${on ? "Started" : "Stopped"} sharing reports with the provider`,
  instructions: (set) => (set ? "Changed the instructions" : "Removed the instructions"),
  monthlyTokens: (tokens) => `Set the workspace’s allowance to ${allowance(tokens)}`,
  monthlyTokensPerPerson: (tokens) => `Set each person’s allowance to ${allowance(tokens)}`,
  plan: (plan) => `Set the plan: ${describePlan(plan) || "no limits"}`,
  retentionDays: (days) => (days ? `Set retention to ${count(days, "day")}` : "Turned retention off"),
  organizationName: (name) =>
    name ? `Named the organization “${isolated(name)}”` : "Reset the organization’s name",
};

/** @param {import("../../state/app.js").App} app @param {import("../../state/admin.js").Activity} activity */
export function activityCard(app, activity) {
  const rows = activity.items.map((event) => [
    describeEvent(event, app.overview.projects),
    describeActor(event),
    dateTime(event.createdAt),
  ]);
  /** @param {string} label @param {string} name @param {string} type */
  const typed = (label, name, type) =>
    field(label, h("input", { type, oninput: (event) => activity.narrow({ [name]: event.target.value }) }));
  const filters = h(
    "div.filters",
    {},
    picker(activity, "action", "Action", [["", "All"], ...Object.entries(ACTIONS)]),
    typed("Person’s id", "actorId", "search"),
    typed("From", "from", "date"),
    typed("To", "to", "date"),
  );
  const empty = Object.values(activity.choices).some(Boolean)
    ? "Nothing fits these filters."
    : "Nothing has been changed, shared or deleted yet.";
  return pagedCard(
    "Recent activity",
    activity,
    [filters, h("div.activity", {}, table(["Action", "By", "When"], rows, empty))],
    button("Download CSV", () => app.attempt(() => activity.download())),
  );
}

/** @param {AuditEvent} event @param {Project[]} projects Those that the administrator can see. */
function describeEvent({ action, detail, subjectId, count: amount }, projects) {
  const facts = JSON.parse(detail ?? "{}") ?? {};
  const name = facts.name ?? projects.find(({ id }) => id === subjectId)?.name;
  const project = name ? `the project “${isolated(name)}”` : "a project";
  const collection = `the collection “${facts.key}”`;
  switch (action) {
    case "SETTINGS_CHANGED":
      return Object.entries(facts)
        .map(([setting, value]) => SETTINGS[setting]?.(value) ?? `Changed ${setting}`)
        .join(". ");
    case "TOOL_CALLED": {
      const { server, tool, status } = facts;
      const named = `the tool “${isolated(tool)}” ${server ? `on ${isolated(server)}` : "in their page"}`;
      if (status === "SUCCEEDED") return `Used ${named}`;
      if (status === "FAILED") return `Tried ${named}, which failed`;
      return `Called ${named}${status ? ", with an unknown outcome" : ""}`;
    }
    case "PROJECT_SHARED":
      return `Shared ${project}`;
    case "PROJECT_UNSHARED":
      return `Stopped sharing ${project}`;
    case "PROJECT_DELETED":
      return `Deleted ${project}`;
    case "CONVERSATION_DELETED":
      return `Deleted ${count(amount, "conversation")}`;
    case "CONVERSATION_EXPIRED":
      return `${count(amount, "conversation")} expired`;
    case "COLLECTION_CREATED":
    case "COLLECTION_CHANGED":
    case "COLLECTION_DELETED": {
      const readers = facts.permission ? `, which needs ${isolated(facts.permission)}` : "";
      return ACTIONS[action].replace("a collection", collection) + readers;
    }
    case "DOCUMENT_SAVED":
    case "DOCUMENT_DELETED":
      return `${ACTIONS[action]} in ${collection}`;
    case "MENTIONS_ERASED":
      return `${ACTIONS[action]}: ${count(facts.conversations, "conversation")} and ${count(facts.files, "file")}`;
    case "WORKSPACE_ERASED":
      return subjectId ? `Erased the workspace “${isolated(subjectId)}”` : "Everyone’s history was erased";
    default:
      return ACTIONS[action] ?? action;
  }
}

/** @param {AuditEvent} event */
function describeActor({ action, actorId }) {
  return actorId ?? (action === "CONVERSATION_EXPIRED" ? "Retention" : "—");
}
