import { cacheExchange, Client, fetchExchange, subscriptionExchange } from "@urql/core";
import { createClient } from "graphql-sse";
import { withEvent } from "./answer.js";
import type { ConversationsQuery } from "./generated/graphql.js";
import { Conversations, Rename, StartReply, WatchReply } from "./operations.js";

export function connect(url: string, getToken: () => Promise<string>) {
  const authorizedFetch: typeof fetch = async (resource, options) => {
    const headers = new Headers(options?.headers);
    headers.set("Authorization", `Bearer ${await getToken()}`);
    return fetch(resource, { ...options, headers });
  };
  const events = createClient({ url, fetchFn: authorizedFetch });
  const subscriptions = subscriptionExchange({
    forwardSubscription: (request) => ({
      subscribe: (sink) => ({ unsubscribe: events.subscribe({ ...request, query: request.query ?? "" }, sink) }),
    }),
  });
  // POST keeps search words out of addresses, which proxies log.
  const exchanges = [cacheExchange, subscriptions, fetchExchange];
  return new Client({ url, fetch: authorizedFetch, preferGetMethod: false, exchanges });
}

export async function allConversations(client: Client) {
  const conversations = [];
  let page: ConversationsQuery["conversations"] | undefined;
  do {
    const { data, error } = await client.query(Conversations, { after: page?.pageInfo.endCursor });
    if (!data) throw error;
    page = data.conversations;
    conversations.push(...page.edges.map((edge) => edge.node));
  } while (page.pageInfo.hasNextPage);
  return conversations;
}

export async function rename(client: Client, id: string, title: string) {
  const { data, error } = await client.mutation(Rename, { id, title });
  if (error) throw error;
  return data?.conversationRename;
}

export async function ask(client: Client, question: string, show: (text: string) => void) {
  const input = { question, idempotencyKey: crypto.randomUUID() };
  const { data, error } = await client.mutation(StartReply, { input });
  const id = data?.replyStart?.reply?.id;
  if (!id) throw error ?? new Error(data?.replyStart?.userErrors[0]?.message);

  let text = "";
  await new Promise<void>((resolve, reject) => {
    client.subscription(WatchReply, { id }).subscribe(({ data, error }) => {
      if (error || !data) return reject(error);
      show((text = withEvent(text, data.replyStream)));
      const { reply } = data.replyStream;
      if (reply?.error) reject(new Error(reply.error.message));
      else if (reply) resolve();
    });
  });
}
