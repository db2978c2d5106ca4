// Checks the console's GraphQL documents against schema.graphql, and writes their types for `tsc`.

import { codegen } from "@graphql-codegen/core";
import * as operationsPlugin from "@graphql-codegen/typescript-operations";
import { buildSchema, parse, validate } from "graphql";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

const API = new URL("../jazz/console/api/", import.meta.url);
const OUTPUT = new URL("../build/console-types.d.ts", import.meta.url);

const source = readFileSync(new URL("../schema.graphql", import.meta.url), "utf8");
const schema = buildSchema(source);
const files = readdirSync(API).filter((name) => name.endsWith("documents.js"));
const modules = await Promise.all(files.map((name) => import(new URL(name, API))));
const texts = modules.flatMap(Object.values).filter((value) => typeof value === "string");

const definitions = new Map();
for (const text of texts) {
  const document = parse(text);
  const [error] = validate(schema, document);
  if (error) throw new Error(error.toString());
  for (const definition of document.definitions) definitions.set(definition.name.value, definition);
}

const types = await codegen({
  filename: OUTPUT.pathname,
  schema: parse(source),
  documents: [{ document: { kind: "Document", definitions: [...definitions.values()] } }],
  plugins: [{ operations: {} }],
  pluginMap: { operations: operationsPlugin },
  config: {
    namingConvention: "keep",
    omitOperationSuffix: true,
    scalars: { DateTime: "string", Decimal: "string", Long: "number" },
  },
});

const operations = [...definitions.values()].filter(({ operation }) => operation);
const results = operations.map(({ name }) => `${name.value}: ${name.value};`);
mkdirSync(new URL(".", OUTPUT), { recursive: true });
writeFileSync(OUTPUT, `${types}\nexport type Results = {\n${results.join("\n")}\n};\n`);
