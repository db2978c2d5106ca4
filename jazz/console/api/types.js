// The shapes that the documents in ./documents.js select.

/**
 * @typedef {object} UserError
 * @property {string} code
 * @property {string} message
 * @property {boolean} [retryable]
 *
 * @typedef {object} Viewer
 * @property {string} id
 * @property {string} personId
 * @property {string[]} permissions
 * @property {UserError | null} replyRefusal
 *
 * @typedef {object} Project
 * @property {string} id
 * @property {string} name
 * @property {string | null} description
 * @property {string} ownerId
 * @property {boolean} shared
 * @property {boolean} viewerCanEdit
 * @property {number} conversationCount
 *
 * @typedef {object} Conversation
 * @property {string} id
 * @property {string} title
 * @property {"NEW" | "ACTIVE" | "ARCHIVED"} state
 * @property {boolean} pinned
 * @property {string} ownerId
 * @property {boolean} viewerCanEdit
 * @property {string} updatedAt
 * @property {{id: string, name: string, shared: boolean} | null} project
 * @property {{kind: "QUERY" | "DIRECTORY", label: string, returnUrl: string | null} | null} scope
 * @property {{messageId: string, conversation?: {id: string, title: string} | null} | null} forkedFrom
 *
 * @typedef {object} Message
 * @property {string} id
 * @property {"USER" | "ASSISTANT"} role
 * @property {string} text
 * @property {string} html
 * @property {string} cursor
 * @property {boolean} applied
 * @property {boolean} truncated
 * @property {string} createdAt
 * @property {number} version
 * @property {number} versionCount
 * @property {{rating: "UP" | "DOWN", comment: string | null} | null} feedback
 *
 * @typedef {Pick<Message, "version" | "text" | "html" | "truncated">} Version
 *
 * @typedef {object} Reply
 * @property {string} id
 * @property {string} question
 * @property {string} conversationId
 * @property {string | null} regeneratedMessageId
 *
 * @typedef {object} Outcome
 * @property {"COMPLETED" | "CANCELLED" | "FAILED"} status
 * @property {UserError | null} error
 * @property {Conversation | null} conversation
 * @property {Message[]} messages
 *
 * @typedef {{before: string, text: string, after: string, message: Pick<Message, "id" | "role"> | null}} Match
 *
 * @typedef {object} Edge
 * @property {Conversation} node
 * @property {Match | null} match
 *
 * @typedef {{hasNextPage: boolean, endCursor: string | null}} PageInfo
 * @typedef {{nodes: Message[], pageInfo: {hasPreviousPage: boolean, hasNextPage: boolean}}} MessagePage
 *
 * @typedef {object} Workspace
 * @property {string} organizationName
 * @property {boolean} aiEnabled
 * @property {number | null} monthlyTokens
 * @property {number | null} monthlyTokensPerPerson
 * @property {number | null} retentionDays
 * @property {{remainingTokens: number | null}} usage
 * @property {{nodes: UsageRow[]}} days
 * @property {{nodes: UsageRow[], pageInfo: PageInfo}} people
 * @property {{nodes: UsageRow[], pageInfo: PageInfo}} models
 * @property {{model: string | null, up: number, down: number}[]} feedbackTotals
 * @property {{nodes: {action: string, actorId: string | null, createdAt: string}[]}} auditEvents
 *
 * @typedef {object} UsageRow
 * @property {string | null} key
 * @property {number} requests
 * @property {number} inputTokens
 * @property {number} outputTokens
 * @property {string | null} costUsd
 *
 * @typedef {object} ImportResult
 * @property {number} conversations
 * @property {number} messages
 * @property {number} projects
 * @property {{reason: string, count: number}[]} skipped
 */

export {};
