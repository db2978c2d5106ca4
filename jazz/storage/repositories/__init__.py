"""The domain's storage ports, in SQL."""
