import type { WatchReplySubscription } from "./generated/graphql.js";

export function withEvent(text: string, event: WatchReplySubscription["replyStream"]): string {
  if (event.reply) return event.reply.text;
  // Positions count code points, as spreading a string does. `length` would count an emoji twice.
  const start = event.position - [...event.delta].length;
  return [...text].slice(0, start).join("") + event.delta;
}
