// Subscriptions over one graphql-transport-ws socket. Event streams would do as well, but a browser
// allows six HTTP/1.1 connections to a host over all its tabs, and a few tabs would use them up.

import { fromServer } from "./client.js";

/**
 * @template [Result=any]
 * @typedef {object} Subscription
 * @property {import("./graphql.js").Document<Result>} query
 * @property {() => object} [variables] Asked again after each reconnection, so that a stream resumes.
 * @property {(data: Result) => void} next
 * @property {(error: import("./client.js").JazzError) => void} [fail] For a failure that will not pass.
 */

const PING_MS = 15_000;
const RESUBSCRIBE_MS = 1000;
const LONGEST_WAIT_MS = 10_000;

export class Socket {
  /** @type {Map<string, Subscription>} */
  #subscriptions = new Map();
  /** @type {WebSocket | undefined} */
  #socket;
  #ready = false;
  #failures = 0;
  #lastId = 0;
  #timer = 0;
  #closed = false;

  /** @param {import("./client.js").Client} client @param {() => void} onStatus */
  constructor(client, onStatus) {
    this.client = client;
    this.onStatus = onStatus;
  }

  /** One drop is routine (a token expired, an instance left), so it takes two to count. */
  get offline() {
    return this.#failures > 1 && !this.#closed;
  }

  /** @template Result @param {Subscription<Result>} subscription @returns {() => void} Ends it. */
  subscribe(subscription) {
    const id = String(++this.#lastId);
    this.#subscriptions.set(id, subscription);
    if (this.#ready) this.#start(id);
    else if (!this.#socket) this.#connect();
    return () => {
      if (this.#subscriptions.delete(id) && this.#ready) this.#send({ id, type: "complete" });
    };
  }

  close() {
    this.#closed = true;
    this.#abandon();
  }

  /** After `close`, takes up the same subscriptions again. */
  reopen() {
    if (!this.#closed) return;
    [this.#closed, this.#failures] = [false, 0];
    this.#connect();
  }

  #connect() {
    if (this.#closed) return;
    const url = this.client.endpoint.href.replace(/^http/, "ws");
    const socket = new WebSocket(url, "graphql-transport-ws");
    this.#socket = socket;
    socket.onopen = async () => {
      const payload = await this.client.authorization().catch(() => null);
      if (!payload) socket.close();
      else if (socket.readyState === WebSocket.OPEN) this.#send({ type: "connection_init", payload });
    };
    socket.onmessage = ({ data }) => {
      this.#expectSignOfLife();
      this.#receive(JSON.parse(data));
    };
    socket.onclose = () => this.#reconnect();
    this.#after(PING_MS, () => this.#reconnect());
  }

  /** A connection that died in a tunnel or a sleep never says so. */
  #expectSignOfLife() {
    this.#after(PING_MS, () => {
      this.#send({ type: "ping" });
      this.#after(PING_MS, () => this.#reconnect());
    });
  }

  #reconnect() {
    this.#abandon();
    const wait = Math.min(LONGEST_WAIT_MS, 250 * 2 ** this.#failures++);
    this.#after(wait * (0.5 + Math.random() / 2), () => this.#connect());
    this.onStatus();
  }

  #abandon() {
    clearTimeout(this.#timer);
    this.#ready = false;
    if (this.#socket) Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
  }

  /** @param {{type: string, id: string, payload: any}} message */
  #receive({ type, id, payload }) {
    const subscription = this.#subscriptions.get(id);
    if (type === "connection_ack") {
      [this.#ready, this.#failures] = [true, 0];
      for (const each of this.#subscriptions.keys()) this.#start(each);
      this.onStatus();
    } else if (type === "ping") {
      this.#send({ type: "pong" });
    } else if (type === "next" && payload.data) {
      subscription?.next(payload.data);
    } else if (subscription) {
      const error = type === "complete" ? null : fromServer((payload.errors ?? payload)[0]);
      if (error && !error.retryable && subscription.fail) subscription.fail(error);
      else if (type !== "next") this.#startAgain(id);
    }
  }

  /** The server ended a subscription that is still wanted, as it does when it shuts down. @param {string} id */
  #startAgain(id) {
    const socket = this.#socket;
    setTimeout(() => {
      if (this.#ready && this.#socket === socket) this.#start(id);
    }, RESUBSCRIBE_MS);
  }

  /** @param {string} id */
  #start(id) {
    const subscription = this.#subscriptions.get(id);
    if (!subscription) return;
    this.#send({
      id,
      type: "subscribe",
      payload: { query: subscription.query, variables: subscription.variables?.() },
    });
  }

  /** @param {object} message */
  #send(message) {
    this.#socket?.send(JSON.stringify(message));
  }

  /** @param {number} delay @param {() => void} action */
  #after(delay, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delay);
  }
}
