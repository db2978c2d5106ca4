"""Building a reply's prompt from its sources, and fitting it to the model."""
