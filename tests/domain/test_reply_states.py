"""The architecture page draws the state table."""

import re
from pathlib import Path

from domain.records.replies.states import TRANSITIONS

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


def test_the_diagram_has_exactly_the_tables_moves():
    drawn = set(re.findall(r"^ +([A-Z_]+) --> ([A-Z_]+)", PAGE.read_text(encoding="utf-8"), re.MULTILINE))
    assert drawn == {(state, after) for state, moves in TRANSITIONS.items() for after in moves.values()}
