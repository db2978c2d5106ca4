"""Files, and the projects' and collections' sets of them that answers draw on."""
