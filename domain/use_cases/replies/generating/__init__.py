"""Running a reply: its model calls, the commit after each, and its end."""
