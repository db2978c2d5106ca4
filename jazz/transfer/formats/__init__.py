"""The formats of exports: ChatGPT's, Claude's, Jazz's own, and a Markdown transcript."""
