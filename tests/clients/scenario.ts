// Uses one client library as a front end would, through a proxy that can cut its connections.
// Prints "reconnected" once text has arrived again after the cut, and then a JSON report.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { WebSocket } from "ws";
import * as apollo from "./app/apollo.js";
import * as urql from "./app/urql.js";

interface Library<Client> {
  connect(url: string, getToken: () => Promise<string>): Client;
  allConversations(client: Client): Promise<{ id: string; title: string }[]>;
  rename(client: Client, id: string, title: string): Promise<unknown>;
  ask(client: Client, question: string, show: (text: string) => void): Promise<void>;
}

Object.assign(globalThis, { WebSocket }); // Node 20 has none of its own.

const jazz = new URL(process.env.JAZZ_URL!);
const sockets: Socket[] = [];
const proxy = createServer((near) => {
  const far = connect(Number(jazz.port), jazz.hostname);
  for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
  near.pipe(far).pipe(near);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

async function run<Client>(library: Library<Client>) {
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/graphql`;
  const client = library.connect(url, async () => process.env.JAZZ_TOKEN!);
  const conversations = await library.allConversations(client);
  const { id } = conversations[0]!;
  const renamed = await library.rename(client, id, "Renamed 🎷");
  const refused = await library.rename(client, id, " ");

  const shown: string[] = [];
  await library.ask(client, "Count to three", (text) => {
    if (!text) return;
    shown.push(text);
    if (shown.length === 1) for (const socket of sockets.splice(0)) socket.destroy();
    if (shown.length === 2) console.log("reconnected");
  });
  return { titles: conversations.map(({ title }) => title), renamed, refused, shown };
}

const report = process.argv[2] === "apollo" ? await run(apollo) : await run(urql);
process.stdout.write(JSON.stringify(report), () => process.exit());
