"""The types that every subject shares: nodes, pages, errors, and the scalars that GraphQL lacks."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Generic, NewType, TypeVar

import orjson
import strawberry
from graphql import GraphQLError
from strawberry import field
from strawberry.types.scalar import ScalarDefinition

from domain.records.errors import ErrorCode, JazzError
from domain.records.paging import Page
from schema.describing import argument, from_record, resolved

Item = TypeVar("Item")

First = Annotated[int, argument("How many to return, from 1 to 100.")]
After = Annotated[str | None, argument("The `endCursor` of the previous page.")]


@strawberry.interface(description="Something that `Query.node` can fetch by its id.")
class Node:
    id: strawberry.ID = field(description="Unique, and prefixed with its kind: conv_, proj_, msg_ and so on.")


@strawberry.type(description="A failure that a client can expect and show.")
class UserError:
    code: ErrorCode = field(description="What kind of failure it is.")
    message: str = field(description="Fit to show to the person.")
    retryable: bool = field(description="Whether sending the same request again may succeed.")
    retry_after_seconds: int | None = field(description="How long to wait before trying again, if known.")
    return_url: str | None = field(description="With SCOPED_CONVERSATION: where the person can continue.")
    path: list[str] | None = field(name="field", description='The argument at fault: ["input", "question"].')

    @classmethod
    def of(cls, error: JazzError) -> "UserError":
        return from_record(cls, error, path=error.field)


@strawberry.type(description="Where a page lies in its list.")
class PageInfo:
    has_next_page: bool = field(description="Whether more items follow this page.")
    has_previous_page: bool = field(description="Whether items come before this page.")
    start_cursor: str | None = field(description="The first item's cursor; null on an empty page.")
    end_cursor: str | None = field(description="The last item's cursor; null on an empty page.")

    @classmethod
    def of(cls, page: Page[Any]) -> "PageInfo":
        return cls(
            has_next_page=page.has_next,
            has_previous_page=page.has_previous,
            start_cursor=page.cursor_of(page.items[0]) if page.items else None,
            end_cursor=page.cursor_of(page.items[-1]) if page.items else None,
        )


@strawberry.type(description="An item of a page, with its cursor.")
class Edge(Generic[Item]):
    cursor: str = field(description="Marks this item's place in the list.")
    node: Item = field(description="The item.")


@strawberry.type(description="One page of a list.")
class Connection(Generic[Item]):
    page: strawberry.Private[Page[Any]]
    nodes: list[Item] = field(description="The items, without their cursors.")

    @resolved("The items, each with its cursor.")
    def edges(self) -> list[Edge[Item]]:
        cursors = map(self.page.cursor_of, self.page.items)
        return [Edge(cursor=cursor, node=node) for cursor, node in zip(cursors, self.nodes, strict=True)]

    @resolved("Whether there is more, and where to continue.")
    def page_info(self) -> PageInfo:
        return PageInfo.of(self.page)


def connection(page: Page[Any], present: Callable[[Any], Item]) -> Connection[Item]:
    return Connection(page=page, nodes=[present(item) for item in page.items])


Long = NewType("Long", int)

_MAX_LONG = 2**53


def _parse_long(value: object) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int or abs(value) > _MAX_LONG:
        raise GraphQLError(f"A Long is a whole number of up to {_MAX_LONG:,}.")
    return value


def _format_time(time: datetime) -> str:
    """Always with the fraction, so that times sort as text. `isoformat` would be an eighth of a list."""
    text = orjson.dumps(time).decode()[1:-1]
    return text if time.microsecond else f"{text[:19]}.000000{text[19:]}"


SCALARS: dict[object, ScalarDefinition] = {
    Long: strawberry.scalar(
        name="Long",
        description="A whole number of up to 2^53, as a JSON number. Token totals outgrow Int.",
        serialize=int,
        parse_value=_parse_long,
    ),
    datetime: strawberry.scalar(
        name="DateTime",
        description="A time in ISO 8601, with its offset: 2026-03-14T09:26:53.589793+00:00.",
        serialize=_format_time,
        parse_value=datetime.fromisoformat,
    ),
    Decimal: strawberry.scalar(
        name="Decimal",
        description='An exact decimal number, as a string: "0.00042".',
        serialize=lambda number: f"{number.normalize():f}",
        parse_value=Decimal,
    ),
}
