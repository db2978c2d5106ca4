"""The types for asking Jazz and watching it answer."""
