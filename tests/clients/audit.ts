import { auditServer } from "graphql-http";

const fetchFn: typeof fetch = (resource, options) => {
  const headers = new Headers(options?.headers);
  headers.set("Authorization", `Bearer ${process.env.JAZZ_TOKEN}`);
  return fetch(resource, { ...options, headers });
};
const results = await auditServer({ url: process.env.JAZZ_URL!, fetchFn });
console.log(JSON.stringify(results.map(({ name, status }) => ({ name, status }))));
