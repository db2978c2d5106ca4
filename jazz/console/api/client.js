// Requests to Jazz over HTTP.

/** @import { Document } from "./graphql.js" */
/** @typedef {{code: string, message: string, retryable?: boolean, field?: string[] | null}} Refusal The server's, or the console's own. */
/** @template Payload @typedef {Document<{payload: Payload | null}>} Mutation */
/** @template Payload @typedef {Promise<{[Field in keyof Payload]: NonNullable<Payload[Field]>}>} Success */
/** @typedef {() => string | null | undefined | Promise<string | null | undefined>} GetToken */

const MOST_ALIASES = 30; // The server's limit for one request.
const RESEND_DELAYS_MS = [400, 1200, 3000];

/** A failure whose message is fit to show. */
export class JazzError extends Error {
  /** @param {Refusal} error */
  constructor({ code, message, retryable = false, field }) {
    super(message);
    this.code = code;
    this.retryable = retryable;
    this.field = field;
  }
}

/** Lets a bug through, so that it is never dressed up as the server's refusal. @param {unknown} error */
export function expected(error) {
  if (error instanceof JazzError) return error;
  throw error;
}

/** @param {unknown} error */
export function explain(error) {
  return expected(error).message;
}

/** @param {{message: string, extensions?: Partial<Refusal>}} error A GraphQL error, or one from a route. */
export function fromServer({ message, extensions }) {
  return new JazzError({ code: "INTERNAL", ...extensions, message });
}

function unreachable() {
  const message = "The server could not be reached. Check your connection and try again.";
  return new JazzError({ code: "NETWORK", message, retryable: true });
}

export function idempotencyKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export class Client {
  /** @param {URL} endpoint @param {GetToken} getToken @param {(reason: string) => void} onUnauthenticated */
  constructor(endpoint, getToken, onUnauthenticated) {
    this.endpoint = endpoint;
    this.getToken = getToken;
    this.onUnauthenticated = onUnauthenticated;
  }

  /** @returns {Promise<Record<string, string>>} */
  async authorization() {
    try {
      const token = await this.getToken();
      return token ? { Authorization: `Bearer ${token}` } : {};
    } catch (error) {
      throw error instanceof JazzError ? error : unreachable();
    }
  }

  /** @template Result @param {Document<Result>} query @param {object} [variables] @returns {Promise<Result>} */
  async query(query, variables) {
    const headers = { "Content-Type": "application/json", Accept: "application/json" };
    const body = JSON.stringify({ query, variables });
    const response = await this.#fetch(this.endpoint, { method: "POST", headers, body });
    const result = await response.json().catch(() => null);
    if (!result?.data || result.errors) throw this.#failure(response.status, result);
    return result.data;
  }

  /** Some fields of each node, in order. One that is gone is null.
   * @param {string[]} ids @param {string} type @param {string} fields @returns {Promise<(Record<string, any> | null)[]>} */
  async nodes(ids, type, fields) {
    if (!ids.length) return [];
    const aliases = ids
      .slice(0, MOST_ALIASES)
      .map((id, index) => `at${index}: node(id: ${JSON.stringify(id)}) { ... on ${type} { ${fields} } }`);
    const data = /** @type {object} */ (await this.query(`query Nodes { ${aliases.join(" ")} }`));
    return [...Object.values(data), ...(await this.nodes(ids.slice(MOST_ALIASES), type, fields))];
  }

  /** Gives the payload, or throws its first user error.
   * @template Payload @param {Mutation<Payload>} document @param {object} variables @returns {Success<Payload>} */
  async mutate(document, variables) {
    const { payload } = /** @type {{payload: any}} */ (await this.query(document, variables));
    if (payload.userErrors.length) throw new JazzError(payload.userErrors[0]);
    return payload;
  }

  /**
   * Sends again when the response is lost, which the input's key makes safe.
   * @template Payload @param {Mutation<Payload>} document @param {{idempotencyKey: string, [name: string]: unknown}} input
   */
  mutateOnce(document, input) {
    return this.mutateAgainIfLost(document, { input });
  }

  /** For a mutation that is safe to repeat. @template Payload @param {Mutation<Payload>} document @param {object} variables */
  async mutateAgainIfLost(document, variables) {
    for (const delay of RESEND_DELAYS_MS) {
      try {
        return await this.mutate(document, variables);
      } catch (error) {
        if (!["NETWORK", "UNAVAILABLE"].includes(expected(error).code)) throw error;
        await new Promise((resolve) => setTimeout(resolve, delay));
      }
    }
    return this.mutate(document, variables);
  }

  /** Saves all history as a zip, or one conversation as Markdown. @param {string} [conversationId] */
  download(conversationId) {
    return this.save(conversationId ? `export?conversation=${encodeURIComponent(conversationId)}` : "export");
  }

  /** @param {string} path Of a route that answers with a file. @returns {Promise<Blob>} What was saved. */
  async save(path) {
    const response = await this.#route("GET", path);
    const file = await response.blob().catch(() => Promise.reject(unreachable()));
    const link = document.createElement("a");
    link.download = fileName(response.headers.get("Content-Disposition") ?? "");
    link.href = URL.createObjectURL(file);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    return file;
  }

  /**
   * Uses XMLHttpRequest because fetch does not report an upload's progress.
   * @param {string} path @param {File} file @param {(fraction: number) => void} onProgress
   * @param {{signal?: AbortSignal, method?: string}} [options] @returns {Promise<any>}
   */
  async upload(path, file, onProgress, { signal, method = "POST" } = {}) {
    const request = new XMLHttpRequest();
    request.open(method, new URL(path, this.endpoint));
    request.responseType = "json";
    for (const [name, value] of Object.entries(await this.authorization()))
      request.setRequestHeader(name, value);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
    await new Promise((resolve) => {
      request.onloadend = resolve;
      request.send(file);
      signal?.addEventListener("abort", () => request.abort());
    });
    if (![200, 201].includes(request.status)) throw this.#failure(request.status, request.response);
    return request.response;
  }

  /** @param {string} path */
  remove(path) {
    return this.#route("DELETE", path);
  }

  /** @param {string} method @param {string} path */
  async #route(method, path) {
    const response = await this.#fetch(new URL(path, this.endpoint), { method });
    if (!response.ok) throw this.#failure(response.status, await response.json().catch(() => null));
    return response;
  }

  /** @param {URL} url @param {RequestInit} [init] */
  async #fetch(url, init) {
    const headers = { ...init?.headers, ...(await this.authorization()) };
    return fetch(url, { ...init, headers }).catch(() => Promise.reject(unreachable()));
  }

  /** @param {number} status @param {{errors?: Parameters<typeof fromServer>[0][]} | null} body */
  #failure(status, body) {
    if (status === 401) {
      const message = body?.errors?.[0].message ?? "The token was refused.";
      this.onUnauthenticated(message);
      return new JazzError({ code: "UNAUTHENTICATED", message });
    }
    if (body?.errors) return fromServer(body.errors[0]);
    if (status === 413)
      return new JazzError({ code: "LIMIT_EXCEEDED", message: "That is too large to send." });
    return unreachable();
  }
}

/** @param {string} disposition */
function fileName(disposition) {
  const encoded = /filename\*=utf-8''([^;]+)/i.exec(disposition)?.[1];
  return encoded ? decodeURIComponent(encoded) : (/filename="([^"]+)"/.exec(disposition)?.[1] ?? "jazz");
}
