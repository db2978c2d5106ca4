"""Files of history: reading ChatGPT's, Claude's and Jazz's exports, and writing Jazz's."""
