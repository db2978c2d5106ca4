import { OVERVIEW } from "../api/documents.js";
import { PROJECTS } from "../api/list-documents.js";
import { Loader } from "./loader.js";

/** @import { Project, Viewer } from "#schema" */

const REFUSAL_POLL_MS = 10_000;

/** Who is signed in, their projects, and their latest replies. */
export class Overview extends Loader {
  /** @type {Viewer | null} */
  viewer = null;
  /** @type {Project[]} */
  projects = [];
  #pollTimer = 0;

  /** @override */
  refresh() {
    return this.load("refresh", async () => {
      const [overview, projects] = await Promise.all([this.app.client.query(OVERVIEW), this.#projects()]);
      this.projects = projects;
      this.#take(overview);
    });
  }

  /** @override @param {import("./changes.js").Change[]} changes */
  async catchUp(changes) {
    if (!this.loaded) return this.refresh();
    // The server tells of a project whose counts moved. A change made here does not wait for that.
    if (changes.some(({ type, id }) => type === "Project" || (type === "Conversation" && !id)))
      await this.load("projects", async () => void (this.projects = await this.#projects()));
    if (changes.some(({ type }) => type === "Reply" || type === "Workspace"))
      await this.load("replies", async () => this.#take(await this.app.client.query(OVERVIEW)));
  }

  /** @param {string | undefined} id */
  project(id) {
    return this.projects.find((project) => project.id === id);
  }

  /** @param {import("#schema").Overview} overview */
  #take({ viewer, running, waiting, recent }) {
    const { app } = this;
    if (this.viewer && this.viewer.id !== viewer.id) return app.restart();
    this.viewer = viewer;
    if (!this.loaded) app.begin(viewer.id);
    app.replies.adopt([...running.nodes, ...waiting.nodes]);
    app.failures.sync(recent.nodes);
    if (!this.loaded) app.failures.mentionUnseen();
    this.#pollWhileRefused();
  }

  /** @param {string} permission */
  allows(permission) {
    return this.viewer?.permissions.includes(permission) ?? false;
  }

  /** A refusal that waiting a moment will not lift. */
  get refusal() {
    const refusal = this.viewer?.replyRefusal;
    return refusal && !refusal.retryable ? refusal : null;
  }

  /** `changes` does not tell of an administrator's settings, or of a new month. */
  #pollWhileRefused() {
    clearTimeout(this.#pollTimer);
    if (!this.refusal || this.refusal.code === "FORBIDDEN" || !this.app.connected) return;
    this.#pollTimer = setTimeout(() => {
      if (this.app.host.visible()) this.catchUp([{ type: "Workspace" }]);
      this.#pollWhileRefused();
    }, REFUSAL_POLL_MS);
  }

  /** @param {string | null} [after] @returns {Promise<Project[]>} */
  async #projects(after) {
    const { nodes, pageInfo } = (await this.app.client.query(PROJECTS, { after })).projects;
    return pageInfo.hasNextPage ? [...nodes, ...(await this.#projects(pageInfo.endCursor))] : nodes;
  }
}
