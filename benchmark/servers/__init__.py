"""Starts each server that is measured, and speaks to it."""
