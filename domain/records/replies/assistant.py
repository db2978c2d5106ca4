"""The description of what answers a question."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Assistant:
    """A reply resolves one when it is drafted. The operator's settings describe the default one."""

    # In place of Jazz's own sentences.
    instructions: str | None = None
    # None is the workspace's default model.
    model: str | None = None
    # The names of the tool servers that it may use. None is all of them.
    servers: frozenset[str] | None = None
    # The keys of the collections that it may search. None is all of them.
    collections: frozenset[str] | None = None

    def uses_server(self, name: str) -> bool:
        return self.servers is None or name in self.servers
