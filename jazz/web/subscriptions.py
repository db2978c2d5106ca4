"""The limit on a person's open subscriptions and AG-UI runs."""

from collections.abc import Iterator
from contextlib import ExitStack

from strawberry.extensions import SchemaExtension
from strawberry.types.graphql import OperationType

from jazz.web.at_once import AtOnce
from jazz.web.errors import over_limit
from jazz.web.limits import MAX_SUBSCRIPTIONS_PER_PERSON


def open_streams() -> AtOnce:
    message = f"The limit is {MAX_SUBSCRIPTIONS_PER_PERSON} open subscriptions for a person."
    return AtOnce(MAX_SUBSCRIPTIONS_PER_PERSON, lambda: over_limit(message))


class SubscriptionLimit(SchemaExtension):
    def __init__(self, streams: AtOnce) -> None:
        self._streams = streams
        self._counted = ExitStack()

    def on_operation(self) -> Iterator[None]:
        """Lasts as long as the subscription, where `on_execute` lasts only while it opens."""
        with self._counted:
            yield

    def on_execute(self) -> Iterator[None]:
        if self.execution_context.operation_type is OperationType.SUBSCRIPTION:
            self._counted.enter_context(self._streams.one_more(self.execution_context.context.caller))
        yield
