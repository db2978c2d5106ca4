"""Whether the answers are good: ratings, the reports that people share, and counts."""
