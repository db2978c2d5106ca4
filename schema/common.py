"""The types that every subject shares: nodes, pages and errors."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

import strawberry
from strawberry import field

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
