"""Reading a reply's progress while it runs."""
