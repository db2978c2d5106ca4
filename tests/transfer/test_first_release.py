"""Importing again what the first release imported, which kept less of the same files."""

import json

from domain.records.incoming import Skip
from tests.transfer.helpers import history, imported, sample, upload

CANVAS, TOOLS = 1, 5


def test_nothing_is_doubled_or_changed_and_what_now_ends_differently_is_named(api):
    # That release's own export, after it had imported the file below.
    imported(api, sample("first-release"))
    known = json.loads(sample("chatgpt-documents")) + json.loads(sample("claude-documents"))
    without_ids = [
        {key: value for key, value in known[n].items() if key not in ("id", "uuid")} for n in (CANVAS, TOOLS)
    ]
    before = {(each["title"], each["createdAt"]): each["messages"] for each in history(api)}

    summary = upload(api, known + without_ids).json()

    after = history(api)
    assert (summary["conversations"], len(after)) == (0, len(known + without_ids))
    for each in after:
        stored = before[each["title"], each["createdAt"]]
        assert each["messages"][: len(stored)] == stored
    [differing] = [row for row in summary["skipped"] if row["reason"] == Skip.DIVERGED]
    assert len(differing["conversations"]) == differing["count"] >= 5
