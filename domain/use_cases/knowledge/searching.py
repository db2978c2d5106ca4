"""Which collections a question may draw on, and what it finds in them."""

from collections.abc import Container, Sequence

from domain.ports import Store, Transaction
from domain.ports.retriever import Retriever
from domain.records.callers import Caller
from domain.records.inputs import MAX_QUESTION_LENGTH
from domain.records.library.files import Found
from domain.records.library.knowledge import Collection
from domain.records.paging import page_size
from domain.records.text import trimmed


def searchable(tx: Transaction, keys: Container[str] | None, *, shared: bool = False) -> list[Collection]:
    """`keys` narrows them. An answer that is `shared` with colleagues draws on none that has a permission."""
    return [
        each
        for each in tx.collections.readable()
        if (keys is None or each.key in keys) and not (shared and each.permission)
    ]


async def search(
    store: Store, retriever: Retriever, caller: Caller, question: str, keys: Sequence[str] | None, first: int
) -> list[Found]:
    query = {trimmed(question, "A question", MAX_QUESTION_LENGTH, ["question"]): 1.0}
    corpora = [each.corpus for each in await store.read(caller, searchable, keys)]
    return await retriever.passages(caller, corpora, [query], page_size(first, "first"))
