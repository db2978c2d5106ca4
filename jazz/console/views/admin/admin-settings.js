import { ADMIN, RETENTION_EFFECT, WORKSPACE_UPDATE } from "../../api/admin-documents.js";
import { JazzError } from "../../api/client.js";
import { parseDays, parseTokens } from "../../ui/amounts.js";
import { button, field, toggle } from "../../ui/controls.js";
import { initially, openDialog, redrawDialogs } from "../../ui/dialog.js";
import { direction, isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { count, fileSize, number } from "../../ui/format.js";
import { changedInstructions, instructionsField } from "../instructions.js";

/** @import { Workspace } from "#schema" */
/** @import { App } from "../../state/app.js" */

const LONGEST_RETENTION_DAYS = 36_500;
const ALLOWANCES = /** @type {const} */ ([
  ["monthlyTokens", "the workspace"],
  ["monthlyTokensPerPerson", "each person"],
]);

/** @param {string} name */
const switchesOf = (name) =>
  /** @type {const} */ ([
    [
      "aiEnabled",
      `${name} answers questions`,
      "Switching off stops running answers. Everyone keeps their history.",
    ],
    [
      "toolsEnabled",
      `${name} uses connected tools`,
      "Those of the servers that your operator has connected, if any. A page’s own tools are not affected.",
    ],
    [
      "recallEnabled",
      `${name} recalls earlier messages`,
      "In a long conversation, a question also gets up to 30 older messages that bear on it. That uses more tokens.",
    ],
    [
      "shareFeedbackWithPlatform",
      "Share reports with your provider",
      "Your provider reads the reports that people share from now on, and they are told so first. Switching off hides them all.",
    ],
  ]);
const EXCERPT_CHARACTERS = 160;

/** @param {number | null} tokens */
export function allowance(tokens) {
  return tokens === null ? "no limit" : `${count(tokens, "token")} a month`;
}

/** @param {App} app @param {Workspace} workspace */
export function switches(app, workspace) {
  return switchesOf(app.name).map(([name, label, hint]) => {
    const flip = () => app.change("Workspace", WORKSPACE_UPDATE, { input: { [name]: !workspace[name] } });
    return toggle(label, hint, { checked: workspace[name], onclick: () => app.attempt(flip) });
  });
}

/** Empty for a plan with no limit. @param {Workspace["plan"]} plan */
export function describePlan({ monthlyTokens, fileBytes, models }) {
  return [
    monthlyTokens !== null && allowance(monthlyTokens),
    fileBytes !== null && `${fileSize(fileBytes)} of files`,
    models && (models.length ? `models: ${models.map(isolated).join(", ")}` : "no model"),
  ]
    .filter(Boolean)
    .join("; ");
}

/** @param {App} app @param {Workspace} workspace */
export function settingRows(app, workspace) {
  const { organizationName, monthlyTokens, monthlyTokensPerPerson, retentionDays } = workspace;
  const ceiling = workspace.plan.monthlyTokens;
  const isCapped = ceiling !== null && (monthlyTokens === null || monthlyTokens > ceiling);
  const own = isCapped ? "as in the plan" : allowance(monthlyTokens);
  const plan = describePlan(workspace.plan);
  const planHint = `Limits: ${plan}. Your provider sets these.`;
  const allowances = `Workspace: ${own}. Each person: ${allowance(monthlyTokensPerPerson)}.`;
  const retention = retentionDays
    ? `Conversations are deleted ${count(retentionDays, "day")} after their last update.`
    : "Conversations are kept until someone deletes them.";

  /** @param {string} title @param {string} value @param {(app: App, workspace: Workspace) => void} edit */
  const setting = (title, value, edit) =>
    h(
      "div.setting",
      {},
      h("div", {}, h("strong", {}, title), h("p.hint", {}, value)),
      button("Change", () => edit(app, workspace), { "aria-label": `Change ${title.toLowerCase()}` }),
    );

  return [
    setting("Instructions", instructionsExcerpt(workspace), editInstructions),
    plan ? h("div.setting", {}, h("div", {}, h("strong", {}, "Plan"), h("p.hint", {}, planHint))) : null,
    setting("Allowances", allowances, editAllowances),
    setting("Retention", retention, editRetention),
    setting("Organization", isolated(organizationName), editOrganization),
  ];
}

/**
 * Sends what was edited, so as not to undo what a colleague saved meanwhile, and says if they did.
 * Saving with nothing edited stores what is showing.
 * @param {App} app @param {Workspace} before @param {Partial<Workspace>} values
 */
async function save(app, before, values) {
  /** @param {Workspace} workspace */
  const differingFrom = (workspace) =>
    Object.entries(values).filter(([name, value]) => value !== Reflect.get(workspace, name));
  const [edited, stale] = [differingFrom(before), differingFrom((await app.client.query(ADMIN)).workspace)];
  const input = Object.fromEntries(edited.length ? edited : stale);
  if (Object.keys(input).length) await app.change("Workspace", WORKSPACE_UPDATE, { input });
  if (stale.some(([name]) => !(name in input)))
    app.toast("Another administrator had changed the other value. Their change was kept.");
}

/** Keeps the dialog open, and says why. @param {string} message */
function refusal(message) {
  return new JazzError({ code: "INVALID_INPUT", message });
}

/** @param {Workspace} workspace */
function instructionsExcerpt({ instructions }) {
  if (!instructions) return "None. Describe your business, your terms and your tone.";
  const characters = [...instructions];
  const more = characters.length > EXCERPT_CHARACTERS ? "…" : "";
  return isolated(characters.slice(0, EXCERPT_CHARACTERS).join("").replace(/\s+/g, " ") + more);
}

/** @param {App} app @param {Workspace} workspace */
function editInstructions(app, workspace) {
  const hint = `${app.name} follows these in every answer in the workspace. Everyone can read them, so keep secrets out.`;
  openDialog(app, {
    title: "Workspace instructions",
    subject: "instructions",
    body: instructionsField(app, workspace.instructions, { rows: 12, hint }),
    action: "Save",
    submit: ({ instructions }) =>
      save(app, workspace, {
        instructions: workspace.instructions,
        ...changedInstructions(instructions, workspace.instructions),
      }),
  });
}

/** @param {App} app @param {Workspace} workspace */
function editAllowances(app, workspace) {
  const typed = Object.fromEntries(ALLOWANCES.map(([name]) => [name, `${workspace[name] ?? ""}`]));
  /** @param {(typeof ALLOWANCES)[number]} setting */
  const allowanceField = ([name, whose]) => {
    /** @param {{target: HTMLInputElement}} event */
    const oninput = ({ target }) => {
      typed[name] = target.value;
      redrawDialogs(app);
    };
    // Not type="number", which drops the letters of "200k" as they are typed.
    const ceiling = name === "monthlyTokens" ? workspace.plan.monthlyTokens : null;
    const placeholder = ceiling === null ? "No limit" : "As in the plan";
    const input = h("input", { name, placeholder, oninput, ...initially(typed[name]) });
    const followsPlan = ceiling !== null && !typed[name].trim();
    const hint = followsPlan ? `Leave it empty for the plan’s ${allowance(ceiling)}.` : readBack(typed[name]);
    return field(`Tokens a month for ${whose}`, input, hint);
  };
  openDialog(app, {
    title: "Allowances",
    subject: "allowances",
    body: () => [
      ALLOWANCES.map(allowanceField),
      h("p.hint", {}, "Questions and answers both count. Allowances renew on the first of the month, UTC."),
    ],
    action: "Save",
    async submit(values) {
      const amounts = ALLOWANCES.map(([name, whose]) => [name, readAllowance(values[name], whose)]);
      await save(app, workspace, Object.fromEntries(amounts));
    },
  });
}

/** How the text is understood, to be seen before it is saved. @param {string} text */
function readBack(text) {
  const tokens = parseTokens(text);
  if (!Number.isSafeInteger(tokens)) return "A number such as 200,000 or 200k. Leave it empty for no limit.";
  return tokens ? `${allowance(tokens)}.` : "No tokens: nobody can ask.";
}

/** @param {string} text @param {string} whose */
function readAllowance(text, whose) {
  if (!text.trim()) return null;
  const tokens = parseTokens(text);
  if (Number.isSafeInteger(tokens)) return tokens;
  throw refusal(
    Number.isNaN(tokens)
      ? `Write the allowance for ${whose} as a whole number of tokens, such as 200,000 or 200k.`
      : `The allowance for ${whose} is too large. Leave it empty for no limit.`,
  );
}

/** @param {string} text */
function readRetention(text) {
  if (!text.trim()) return null;
  const days = parseDays(text);
  if (Number.isNaN(days)) throw refusal("Write a whole number of days, such as 180 for about six months.");
  if (days >= 1 && days <= LONGEST_RETENTION_DAYS) return days;
  throw refusal(
    `Conversations can be kept for 1 to ${number(LONGEST_RETENTION_DAYS)} days. Leave it empty to keep them for ever.`,
  );
}

/**
 * Turning retention on, or shortening it, is confirmed with a check box, which a second Enter or a double
 * click cannot tick.
 * @param {App} app @param {Workspace} workspace
 */
function editRetention(app, workspace) {
  /** @type {{days: number, expiring: number} | null} */
  let toConfirm = null;
  const oninput = () => {
    toConfirm = null;
    redrawDialogs(app);
  };
  const input = h("input", {
    name: "retentionDays",
    placeholder: "Keep for ever",
    oninput,
    ...initially(workspace.retentionDays?.toString()),
  });
  const hint = "Everyone’s conversations that are older than this are deleted for good, pinned ones too.";
  openDialog(app, {
    title: "Retention",
    subject: "retention",
    body: () => [field("Days to keep a conversation", input, hint), toConfirm && confirmation(toConfirm)],
    action: "Save",
    async submit(values) {
      const days = readRetention(values.retentionDays);
      if (days && values.confirmedDays !== `${days}`) {
        const current = (await app.client.query(RETENTION_EFFECT, { days })).workspace;
        if (days < (current.retentionDays ?? Infinity)) {
          toConfirm = { days, expiring: current.conversationsPastRetention };
          throw refusal("Nothing has changed yet. Tick the box to confirm.");
        }
      }
      await save(app, workspace, { retentionDays: days });
    },
  });
}

/** @param {{days: number, expiring: number}} effect */
function confirmation({ days, expiring }) {
  const period = count(days, "day");
  const [effect, consent] = expiring
    ? [
        `${count(expiring, "conversation")} will be deleted as soon as you save. This cannot be undone.`,
        `Delete ${count(expiring, "conversation")} older than ${period}`,
      ]
    : ["No conversation is that old yet.", `Delete conversations once they are ${period} old`];
  const box = h("input", { type: "checkbox", name: "confirmedDays", value: `${days}` });
  return h(
    "div.confirmation",
    { key: `${days}` },
    h("p", { role: "status" }, effect),
    h("label", {}, box, consent),
  );
}

/** @param {App} app @param {Workspace} workspace */
function editOrganization(app, workspace) {
  const name = workspace.organizationName;
  const input = h("input", {
    name: "organizationName",
    required: true,
    dir: direction(name),
    ...initially(name),
  });
  openDialog(app, {
    title: "Organization",
    subject: "organization",
    body: () => field("Name", input, `${app.name} is told whom it works for.`),
    action: "Save",
    submit: ({ organizationName }) => save(app, workspace, { organizationName }),
  });
}
