"""The first stage of a reply: the checks that let it start."""
