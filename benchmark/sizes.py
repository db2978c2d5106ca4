"""How much is measured, and on whose histories."""

from dataclasses import dataclass

from benchmark.corpus import Corpus, History
from benchmark.timing import Effort

DataSet = tuple[History, ...]


@dataclass(frozen=True, slots=True)
class Size:
    chats: int
    neighbour_chats: int
    long_messages: int
    chunks: int
    streams_beside_list: int
    small_burst: int
    large_burst: int
    import_bytes: int
    effort: Effort


SIZES = {
    "full": Size(5_000, 50, 10_000, 200, 25, 50, 200, 500_000_000, Effort(12, 8, 0.5)),
    "tiny": Size(20, 10, 100, 10, 2, 3, 8, 200_000, Effort(1, 1, 0.05)),
}


class Histories:
    def __init__(self, size: Size, seed: int) -> None:
        self.corpus = Corpus(seed)
        self.reader = History(self.corpus, "reader", size.chats)
        self.hoarder = History(self.corpus, "reader", 10 * size.chats)
        self.neighbour = History(self.corpus, "neighbour", size.neighbour_chats)
        self.long = History(self.corpus, "long", 1, size.long_messages)
        # As long as a prompt's window, so that both replies send the model as much.
        self.short = History(self.corpus, "short", 1, 30)

        self.usual: DataSet = (self.reader,)
        self.large: DataSet = (self.hoarder, self.neighbour, self.long, self.short)
        self.alone: DataSet = (self.neighbour,)
