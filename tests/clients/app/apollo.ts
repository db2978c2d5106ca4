import { ApolloClient, ApolloLink, HttpLink, InMemoryCache } from "@apollo/client";
import { SetContextLink } from "@apollo/client/link/context";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { relayStylePagination } from "@apollo/client/utilities";
import { createClient } from "graphql-ws";
import { withEvent } from "./answer.js";
import { Conversations, Rename, StartReply, WatchReply } from "./operations.js";

export function connect(url: string, getToken: () => Promise<string>) {
  const headers = async () => ({ Authorization: `Bearer ${await getToken()}` });
  const http = new SetContextLink(async () => ({ headers: await headers() })).concat(new HttpLink({ uri: url }));
  const socket = new GraphQLWsLink(
    createClient({ url: url.replace(/^http/, "ws"), connectionParams: headers, shouldRetry: () => true }),
  );
  return new ApolloClient({
    link: ApolloLink.split(({ operationType }) => operationType === "subscription", socket, http),
    cache: new InMemoryCache({
      typePolicies: { Query: { fields: { conversations: relayStylePagination(["filter"]) } } },
    }),
  });
}

export async function allConversations(client: ApolloClient) {
  let page = (await client.query({ query: Conversations })).data?.conversations;
  while (page?.pageInfo.hasNextPage) {
    // The cache adds each page to the one list. In a component, this is `fetchMore`.
    const variables = { after: page.pageInfo.endCursor };
    page = (await client.query({ query: Conversations, variables, fetchPolicy: "network-only" })).data?.conversations;
  }
  return client.readQuery({ query: Conversations })?.conversations.edges.map((edge) => edge.node) ?? [];
}

export async function rename(client: ApolloClient, id: string, title: string) {
  const { data } = await client.mutate({ mutation: Rename, variables: { id, title } });
  return data?.conversationRename;
}

export async function ask(client: ApolloClient, question: string, show: (text: string) => void) {
  const input = { question, idempotencyKey: crypto.randomUUID() };
  const started = (await client.mutate({ mutation: StartReply, variables: { input } })).data?.replyStart;
  if (!started?.reply) throw new Error(started?.userErrors[0]?.message);

  let text = "";
  await client.subscribe({ query: WatchReply, variables: { id: started.reply.id } }).forEach(({ data, error }) => {
    if (!data) throw error;
    show((text = withEvent(text, data.replyStream)));
    if (data.replyStream.reply?.error) throw new Error(data.replyStream.reply.error.message);
  });
}
