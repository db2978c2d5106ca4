// Files on their way to a question or a project. A question's are kept, like its text, until it is sent.

import { expected } from "../../api/client.js";
import { FILE_DELETE, PROJECT_FILE_ADD } from "../../api/file-documents.js";

/** @import { StoredFile } from "#schema" */
/** @import { App } from "../app.js" */

/**
 * @typedef {object} Upload
 * @property {string} place A composer's, or `shelfOf` a project.
 * @property {string} name
 * @property {StoredFile} [file] Set once Jazz has read it.
 * @property {number} [sent] From 0 to 1.
 * @property {string} [refusal]
 * @property {boolean} [lacksRoom]
 * @property {() => void} [retry] Set if it failed, and sending it again may work.
 * @property {string} [text] Of a paste, which exists nowhere else, until Jazz has it.
 * @property {AbortController} [stopper] Set if this page uploaded it, and has not sent it with a question.
 */

const MOST_FILES = 10;
export const LARGEST_FILE = 25 * 2 ** 20;
const TOO_MANY = `A question can have up to ${MOST_FILES} files.`;
const INTERRUPTED = "The page was closed or reloaded before it arrived. Attach it again.";
const LONGEST_SAVED_PASTE = 500_000; // More could fill the storage that drafts share.
export const TOO_LARGE = "A file can be up to 25 MB.";

/** @param {string} projectId */
export const shelfOf = (projectId) => `files:${projectId}`;

export class Uploads {
  /** @type {Upload[]} */
  #all = [];
  /** Each place's go one at a time, which keeps their order. @type {Map<string, Promise<void>>} */
  #queues = new Map();

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  resume() {
    /** @type {Upload[]} */
    const saved = this.app.storage.read("uploads") ?? [];
    this.#set([...saved.filter(({ text }) => !text), ...this.#all]);
    for (const { place, text } of saved) if (text) this.attachText(place, text);
  }

  /** @param {string} place */
  at(place) {
    return this.#all.filter((upload) => upload.place === place);
  }

  /** A question must not go without a file that the person takes to be attached. @param {string} place */
  areSettled(place) {
    return this.at(place).every(({ file }) => file);
  }

  /** @param {string} place @param {Iterable<File>} sources */
  attach(place, sources) {
    for (const source of sources) {
      const isFull = this.at(place).filter(({ refusal }) => !refusal).length >= MOST_FILES;
      this.#start(place, source, isFull ? TOO_MANY : "");
    }
  }

  /** @param {string} place @param {string} text */
  attachText(place, text) {
    this.attach(place, [new File([text], "Pasted text.txt")]);
    if (text.length <= LONGEST_SAVED_PASTE) this.#all[this.#all.length - 1].text = text;
    this.#set(this.#all);
  }

  /** @param {string} projectId @param {Iterable<File>} sources @param {boolean} [replace] Files of the same name. */
  addToProject(projectId, sources, replace = false) {
    for (const source of sources) {
      this.#start(shelfOf(projectId), source, "", async (upload, { id: fileId }) => {
        await this.app.client.mutateAgainIfLost(PROJECT_FILE_ADD, { projectId, fileId, replace });
        await this.app.catchUp({ type: "File" });
        this.#remove(upload);
      });
    }
  }

  /** Frees its room at once, unless a question may have it too. Jazz deletes what nothing uses a day later.
   * @param {Upload} upload */
  discard(upload) {
    if (upload.file && upload.stopper)
      this.app.client.mutate(FILE_DELETE, { id: upload.file.id }).catch(() => {});
    this.#remove(upload);
  }

  /** @param {Upload} upload */
  #remove(upload) {
    upload.stopper?.abort();
    this.#set(this.#all.filter((each) => each !== upload));
  }

  /** Removes a composer's files, or only these of them, and returns them. @param {string} place @param {StoredFile[]} [only] */
  take(place, only) {
    const taken = this.at(place).filter(
      ({ file }) => file && (only?.some(({ id }) => id === file.id) ?? true),
    );
    this.#set(this.#all.filter((upload) => !taken.includes(upload)));
    return taken.flatMap(({ file }) => file ?? []);
  }

  /** @param {string} place @param {StoredFile[]} [files] */
  putBack(place, files = []) {
    this.take(place, files);
    this.#set([...files.map((file) => ({ place, name: file.name, file })), ...this.#all]);
  }

  /** @param {string} from @param {string} to */
  move(from, to) {
    const moved = this.at(from);
    for (const upload of moved) upload.place = to;
    if (moved.length) this.#set(this.#all);
  }

  /** @param {string} place @param {File} source @param {string} refusal
   * @param {(upload: Upload, file: StoredFile) => Promise<void>} [then] */
  #start(place, source, refusal, then) {
    const stopper = new AbortController();
    /** @type {Upload} */
    const upload = { place, name: source.name, sent: 0, stopper };
    upload.refusal = refusal || (source.size > LARGEST_FILE ? TOO_LARGE : "");
    /** @param {number} fraction */
    const onProgress = (fraction) => {
      upload.sent = fraction;
      this.app.redraw();
    };
    /** @type {StoredFile | undefined} */
    let file;
    const send = async () => {
      if (upload.refusal || stopper.signal.aborted) return;
      try {
        const path = `files?name=${encodeURIComponent(source.name.toWellFormed())}`;
        file ??= /** @type {StoredFile} */ (
          await this.app.client.upload(path, source, onProgress, { signal: stopper.signal })
        );
        await then?.(upload, file);
        upload.file = file;
        this.app.announce(`${source.name} is ready.`);
      } catch (error) {
        const { code, message, retryable } = expected(error);
        [upload.refusal, upload.lacksRoom] = [message, code === "LIMIT_EXCEEDED" && message.includes("room")];
        if (retryable || upload.lacksRoom || code === "UNAUTHENTICATED") upload.retry = retry;
      }
      this.#set(this.#all);
    };
    const queue = () => this.#queues.set(place, (this.#queues.get(place) ?? Promise.resolve()).then(send));
    const retry = () => {
      Object.assign(upload, { sent: 0, refusal: "", lacksRoom: false, retry: undefined });
      queue();
      this.#set(this.#all);
    };
    queue();
    this.#set([...this.#all, upload]);
  }

  /** @param {Upload[]} uploads */
  #set(uploads) {
    this.#all = uploads;
    const saved = uploads.map(({ place, name, file, text, refusal, retry }) =>
      file ? { place, name, file } : { place, name, text, refusal: (!retry && refusal) || INTERRUPTED },
    );
    this.app.storage.write("uploads", saved);
    this.app.redraw();
  }
}
