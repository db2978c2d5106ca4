"""The values of a reply: what was asked, its state, and the parts of its answer."""
