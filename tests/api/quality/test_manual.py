"""What docs/quality.md shows."""

import re
from pathlib import Path

from tests.api.quality.rating import answer, reports

PAGE = Path(__file__).parents[3] / "docs" / "quality.md"


def test_the_examples_share_a_report_and_read_its_count(sqlite_server, provider):
    api = sqlite_server.client()
    previewing, sharing, reading = re.findall(r"```graphql\n(.*?)```", PAGE.read_text(), re.DOTALL)
    message_id, _ = answer(api, provider)

    api.mutate(sharing, id=message_id, forPlatform=api.one(previewing, id=message_id)["forPlatform"])

    assert [report["comment"] for report in reports(api)] == ["It is 30 days."]
    assert api.one(reading)["insights"]["assistants"][0]["down"] == 1
