"""Ranking passages and messages by their words, with BM25, and by their meaning."""
