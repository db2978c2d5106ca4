"""A REST API as a toolset, by its OpenAPI document."""
