"""Ranking texts by their words, with BM25."""
