"""The table's rows, by the names that --only takes."""

from collections.abc import AsyncIterator, Callable

from benchmark.lab import Lab
from benchmark.reporting.results import Row
from benchmark.rows import (
    bursts,
    files,
    history,
    imports,
    insights,
    knowledge,
    live,
    ranking,
    rendering,
    replies,
    scale,
    tools,
)

# In running order. What changes a history comes after everything that checks it against the corpus.
MEASUREMENTS: dict[str, Callable[[Lab], AsyncIterator[Row]]] = {
    "memory": history.idle_memory,
    "size": history.database_size,
    "list": history.list_page,
    "open": history.open_one,
    "search": history.search,
    "scale": scale.ten_times_the_history,
    "hard-search": scale.hard_searches,
    # Before the rows that work only one of the two servers that it compares.
    "scale-memory": scale.memory,
    "hold-up": scale.list_during_hard_searches,
    "busy-list": replies.list_while_streaming,
    "neighbour": scale.neighbour,
    "long": scale.long_conversation,
    "knowledge": knowledge.search,
    "sync": knowledge.sync,
    "embedding-hold-up": knowledge.list_while_embedding,
    "pdf": files.pdf_upload,
    "upload-hold-up": files.list_during_uploads,
    "recall": files.recall,
    "insights": insights.ten_times_the_answers,
    "rename": history.rename,
    "reply": replies.one_chunk,
    "assistant": replies.through_an_assistant,
    "first-token": replies.first_token,
    "cpu": replies.cpu,
    "open-html": rendering.open_with_html,
    "tool-step": tools.read_only_step,
    "waiting": tools.waiting_replies,
    "mtrag": ranking.mtrag,
    "xquad": ranking.xquad,
    "locomo": ranking.locomo,
    "import": imports.large_import,
    "forks": imports.write_beside_forks,
    "live": live.live_streams,
    # Last, because a server that it overwhelms stays busy afterwards.
    "burst": bursts.burst,
}
# The headlines, and the rows that cost only seconds more because they use the same servers.
DEFAULT = {
    *("list", "search", "busy-list", "first-token", "cpu", "live", "burst"),
    *("memory", "size", "open", "rename", "reply"),
}
