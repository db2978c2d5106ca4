import { graphql } from "relay-runtime";

export const everyOtherConnection = graphql`
  query ListsQuery($after: String) {
    projects(first: 10, after: $after) @connection(key: "Lists_projects") {
      edges {
        node {
          conversations(first: 10) @connection(key: "ListsProject_conversations") { edges { node { title } } }
        }
      }
    }
    replies(first: 10) @connection(key: "Lists_replies") { edges { node { status } } }
    workspace {
      modelRequests(first: 10) @connection(key: "Lists_modelRequests") { edges { node { model } } }
      auditEvents(first: 10) @connection(key: "Lists_auditEvents") { edges { node { action } } }
      usageReport(groupBy: DAY, first: 10) @connection(key: "Lists_usageReport") { edges { node { key } } }
    }
  }
`;
