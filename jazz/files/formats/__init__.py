"""A reader for each kind of file. `kinds` chooses among them."""
