// Asks through AG-UI's own client, which checks every event, and approves what is asked.
import { HttpAgent } from "@ag-ui/client";

const agent = new HttpAgent({
  url: new URL("/ag-ui", process.env.JAZZ_URL).href,
  headers: { Authorization: `Bearer ${process.env.JAZZ_TOKEN}` },
});
const tools = [{ name: "open_page", description: "Opens it.", parameters: { type: "object" } }];

agent.addMessage({ id: "question", role: "user", content: "Remind them." });
await agent.runAgent({ tools });

const resume = agent.pendingInterrupts.map(({ id }) => ({
  interruptId: id,
  status: "resolved" as const,
  payload: { approved: true },
}));
await agent.runAgent({ tools, resume });

const last = agent.messages.at(-1);
for (const call of (last?.role === "assistant" && last.toolCalls) || []) {
  agent.addMessage({ id: "result", role: "tool", toolCallId: call.id, content: "Opened." });
}
await agent.runAgent({ tools });

// A page that is opened again has only the thread's id.
const reloaded = new HttpAgent({ url: agent.url, headers: agent.headers, threadId: agent.threadId });
await reloaded.runAgent({ tools });
await reloaded.runAgent({ tools });

console.log(JSON.stringify([agent.messages, reloaded.messages]));
