// The audit log's events, in words.

import { isolated } from "../../ui/direction.js";
import { count } from "../../ui/format.js";
import { allowance, describePlan } from "./admin-settings.js";

/** @import { AuditEvent, Project } from "#schema" */

/** @type {Record<string, (value: any) => string>} */
const SETTINGS = {
  aiEnabled: (on) => `Switched Jazz ${on ? "on" : "off"}`,
  toolsEnabled: (on) => `Switched tools ${on ? "on" : "off"}`,
  recallEnabled: (on) => `Switched recall ${on ? "on" : "off"}`,
  instructions: (set) => (set ? "Changed the instructions" : "Removed the instructions"),
  monthlyTokens: (tokens) => `Set the workspace’s allowance to ${allowance(tokens)}`,
  monthlyTokensPerPerson: (tokens) => `Set each person’s allowance to ${allowance(tokens)}`,
  plan: (plan) => `Set the plan: ${describePlan(plan) || "no limits"}`,
  retentionDays: (days) => (days ? `Set retention to ${count(days, "day")}` : "Turned retention off"),
  organizationName: (name) =>
    name ? `Named the organization “${isolated(name)}”` : "Reset the organization’s name",
};

/** @param {AuditEvent} event @param {Project[]} projects Those that the administrator can see. */
export function describeEvent({ action, detail, subjectId, count: amount }, projects) {
  const facts = JSON.parse(detail ?? "{}") ?? {};
  const name = facts.name ?? projects.find(({ id }) => id === subjectId)?.name;
  const project = name ? `the project “${isolated(name)}”` : "a project";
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
    case "CONVERSATION_EXPORTED":
      return "Exported a conversation";
    case "HISTORY_EXPORTED":
      return "Exported a whole history";
    case "FILE_DELETED":
      return "Deleted a file";
    case "PERSON_ERASED":
      return "Erased a person";
    case "WORKSPACE_ERASED":
      return subjectId ? `Erased the workspace “${isolated(subjectId)}”` : "Everyone’s history was erased";
    default:
      return String(action).replace(/(?<=^.).*/, (rest) => rest.replaceAll("_", " ").toLowerCase());
  }
}

/** @param {AuditEvent} event */
export function describeActor({ action, actorId }) {
  return actorId ?? (action === "CONVERSATION_EXPIRED" ? "Retention" : "—");
}
