"""What stands in for your product in the demo: sample records, and an MCP server for them."""
