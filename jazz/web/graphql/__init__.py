"""GraphQL over HTTP, SSE and WebSocket: what Jazz adds to Strawberry."""
