"""How much is measured, and on whose histories."""

from dataclasses import dataclass, replace

from benchmark.inputs.corpus import Corpus, History
from benchmark.timing import Effort

DataSet = tuple[History, ...]
SEED = 1


@dataclass(frozen=True, slots=True)
class Size:
    chats: int
    neighbour_chats: int
    long_messages: int
    forked_messages: int
    chunks: int
    long_chunks: int
    streams_beside_list: int
    # Also the size of the burst.
    people: int
    insight_answers: int
    most_streams: int
    import_bytes: int
    waiting_replies: int
    pdf_pages: int
    collection_passages: int
    synced_documents: int
    effort: Effort


SIZES = {
    "full": Size(
        chats=5_000,
        neighbour_chats=50,
        long_messages=10_000,
        forked_messages=250,
        chunks=200,
        long_chunks=1_000,
        streams_beside_list=25,
        people=200,
        insight_answers=40,
        most_streams=1_000,
        import_bytes=500_000_000,
        waiting_replies=10_000,
        pdf_pages=200,
        collection_passages=100_000,
        synced_documents=1_000,
        effort=Effort(12, 5, 0.5),
    ),
    "tiny": Size(
        chats=20,
        neighbour_chats=10,
        long_messages=100,
        forked_messages=3,
        chunks=10,
        long_chunks=25,
        streams_beside_list=2,
        people=8,
        insight_answers=4,
        most_streams=3,
        import_bytes=200_000,
        waiting_replies=25,
        pdf_pages=10,
        collection_passages=300,
        synced_documents=3,
        effort=Effort(1, 1, 0.05),
    ),
}
# Quick to load, and with enough turns to tell two commits apart by a few percent.
SIZES["small"] = replace(SIZES["full"], chats=250, import_bytes=20_000_000, effort=Effort(30, 10, 0.5))


class Histories:
    def __init__(self, size: Size) -> None:
        self.corpus = Corpus(SEED)
        self.reader = History(self.corpus, "reader", size.chats)
        self.hoarder = History(self.corpus, "reader", 10 * size.chats)
        self.neighbour = History(self.corpus, "neighbour", size.neighbour_chats)
        self.long = History(self.corpus, "long", 1, size.long_messages)
        # As long as a prompt's window, so that both replies send the model as much.
        self.short = History(self.corpus, "short", 1, 30)

        self.usual: DataSet = (self.reader,)
        self.large: DataSet = (self.hoarder, self.neighbour, self.long, self.short)
        self.alone: DataSet = (self.neighbour,)
