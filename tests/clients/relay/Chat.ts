import { graphql } from "relay-runtime";

export const recent = graphql`
  fragment Chat_recent on Query
  @refetchable(queryName: "ChatRecentQuery")
  @argumentDefinitions(first: { type: "Int", defaultValue: 30 }, after: { type: "String" }) {
    conversations(first: $first, after: $after) @connection(key: "Chat_conversations") {
      edges { node { id title } }
    }
  }
`;

export const history = graphql`
  fragment Chat_history on Conversation
  @refetchable(queryName: "ChatHistoryQuery")
  @argumentDefinitions(last: { type: "Int", defaultValue: 50 }, before: { type: "String" }) {
    messages(last: $last, before: $before) @connection(key: "Chat_messages") {
      edges { node { id role html createdAt } }
    }
  }
`;
