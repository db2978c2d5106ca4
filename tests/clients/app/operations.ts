import { graphql } from "./generated/index.js";

export const Conversations = graphql(`
  query Conversations($after: String) {
    conversations(first: 20, after: $after) {
      edges { cursor node { id title updatedAt } }
      pageInfo { hasNextPage endCursor }
    }
  }
`);

export const Rename = graphql(`
  mutation Rename($id: ID!, $title: String!) {
    conversationRename(id: $id, title: $title) {
      conversation { id title }
      userErrors { code message }
    }
  }
`);

export const StartReply = graphql(`
  mutation StartReply($input: ReplyInput!) {
    replyStart(input: $input) {
      reply { id }
      userErrors { code message }
    }
  }
`);

export const WatchReply = graphql(`
  subscription WatchReply($id: ID!) {
    replyStream(id: $id) {
      delta
      position
      reply { id status text error { code message } }
    }
  }
`);
