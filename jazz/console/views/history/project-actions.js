import { expected, idempotencyKey } from "../../api/client.js";
import { PROJECT_CREATE, PROJECT_DELETE, PROJECT_UPDATE } from "../../api/list-documents.js";
import { NEW } from "../../state/route.js";
import { field, toggle } from "../../ui/controls.js";
import { initially, openDialog, redrawDialogs } from "../../ui/dialog.js";
import { direction, isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { menuButton } from "../../ui/menu.js";
import { focusComposer } from "../focus.js";
import { changedInstructions, instructionsField } from "../instructions.js";
import { restrictedWarning } from "../knowledge/restricted.js";

/** @import { Project } from "#schema" */
/** @import { App } from "../../state/app.js" */

const SHARING =
  "Everyone in the workspace will see this project, its description and instructions, can read the conversations filed in it " +
  "and open their attachments, and can add their own. Archived conversations, and those of a query or directory, stay private.";
const UNSHARING = "If you stop sharing, colleagues keep their own conversations, which leave the project.";

/** Each warning asks for its counts, since the page may be behind. @param {App} app @param {Project} project */
export function projectMenu(app, project) {
  return menuButton("Project actions", () => [
    {
      icon: "edit",
      label: maySetSharing(app, project) ? "Edit or share" : "Edit",
      run: () =>
        app.attempt(async () => {
          const mayShare = maySetSharing(app, project) && !project.shared;
          const fields = "shareableConversationCount drawsOnRestricted";
          const [now] = await app.client.nodes(mayShare ? [project.id] : [], "Project", fields);
          editProject(app, { ...project, ...now }, now?.drawsOnRestricted);
        }),
    },
    {
      icon: "trash",
      label: "Delete",
      danger: true,
      run: () =>
        app.attempt(async () => {
          const [now] = await app.client.nodes([project.id], "Project", "shared fileCount");
          deleteProject(app, { ...project, ...now });
        }),
    },
  ]);
}

/** @param {App} app @param {Project} [project] */
function maySetSharing(app, project) {
  return app.overview.allows("project:share") || Boolean(project?.shared);
}

/** @param {Project} [project] */
function sharingHint(project) {
  if (project?.shared) return `${SHARING} ${UNSHARING}`;
  const readable = project?.shareableConversationCount;
  return readable
    ? `Sharing makes ${count(readable, "conversation")} of yours readable. ${SHARING}`
    : SHARING;
}

/** @param {string | null | undefined} text */
function textOf(text) {
  return { dir: direction(text ?? ""), ...initially(text) };
}

/** @param {App} app @param {Project} [project] Omitted, one is created. @param {boolean} [drawsOnRestricted] */
export function editProject(app, project, drawsOnRestricted) {
  const wasShared = project?.shared ?? false;
  let publishes = false;
  const sharing = {
    name: "shared",
    /** @param {{target: HTMLInputElement}} event */
    onchange({ target }) {
      publishes = target.checked;
      redrawDialogs(app);
    },
    created: (/** @type {HTMLInputElement} */ input) => (input.checked = wasShared),
  };
  const hint = `How ${app.name} should answer in the project, after the workspace’s own instructions.`;
  const instructionsView = instructionsField(app, project?.instructions, { rows: 4, hint });
  openDialog(app, {
    title: project ? "Edit project" : "New project",
    subject: project?.id,
    body: () => [
      field("Name", h("input", { name: "name", required: true, ...textOf(project?.name) })),
      field(
        "Description",
        h("textarea", { name: "description", rows: 3, ...textOf(project?.description) }),
        `${app.name} reads this before it answers in the project.`,
      ),
      instructionsView(),
      maySetSharing(app, project) && toggle("Share with the workspace", sharingHint(project), sharing),
      publishes && drawsOnRestricted && restrictedWarning("this project"),
    ],
    action: project ? "Save" : "Create project",
    async submit({ name, description, instructions, shared }) {
      // Only what was changed here, so as not to undo a change made in another tab.
      const input = {
        ...(name !== project?.name && { name }),
        ...(description !== (project?.description ?? "") && { description }),
        ...changedInstructions(instructions, project?.instructions),
        ...(Boolean(shared) !== wasShared && { shared: !wasShared }),
      };
      if (project) return app.change("Project", PROJECT_UPDATE, { id: project.id, input });
      const created = await app.client.mutateOnce(PROJECT_CREATE, {
        ...input,
        idempotencyKey: idempotencyKey(),
      });
      await app.catchUp({ type: "Project" });
      app.navigate({ page: "project", id: created.project.id });
      setTimeout(() => focusComposer(app)); // After the closing dialog has handed the focus back.
    },
  });
}

/** @param {App} app @param {Project} project */
function deleteProject(app, { id, name, shared, fileCount }) {
  openDialog(app, {
    title: "Delete this project?",
    body: () => [
      h("p", {}, `This deletes “${isolated(name)}”, its description and its instructions for good.`),
      fileCount > 0 &&
        h("p", {}, `It has ${count(fileCount, "file")}. Those that you use nowhere else are deleted too.`),
      shared && h("p", {}, "Colleagues lose the project and its files."),
      h("p", {}, "Its conversations are kept, archived ones too. They will no longer be in a project."),
    ],
    action: "Delete project",
    danger: true,
    async submit() {
      await app.client.mutate(PROJECT_DELETE, { id }).catch((error) => {
        if (expected(error).code !== "NOT_FOUND") throw error; // Else it was deleted elsewhere.
      });
      app.navigate(NEW);
      await app.catchUp({ type: "Project" });
    },
  });
}
