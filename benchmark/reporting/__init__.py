"""Turns figures into tables and a chart."""
