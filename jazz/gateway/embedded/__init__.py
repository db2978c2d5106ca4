"""A small model that runs on this computer, offered to LiteLLM as a provider."""
