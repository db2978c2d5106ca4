"""Turning passages and questions into vectors, for ranking by meaning."""
