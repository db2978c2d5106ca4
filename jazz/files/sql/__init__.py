"""Sheets and CSV files as typed tables, and the process that runs SQL over them."""
