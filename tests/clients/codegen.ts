import type { CodegenConfig } from "@graphql-codegen/cli";

export default {
  schema: { [process.env.JAZZ_URL!]: { headers: { Authorization: `Bearer ${process.env.JAZZ_TOKEN}` } } },
  documents: ["app/*.ts"],
  importExtension: ".js",
  generates: {
    "app/generated/": {
      preset: "client",
      config: { strictScalars: true, scalars: { DateTime: "string", Decimal: "string", Long: "number" } },
    },
  },
} satisfies CodegenConfig;
