"""What docs/administration.md shows and promises."""

import json
import re
from pathlib import Path

import pytest

from tests.api.governance.actions import create, create_project, listed
from tests.api.replies.asking import ask

PAGE = Path(__file__).parents[3] / "docs" / "administration.md"


@pytest.mark.either_database
def test_the_examples_work_for_an_administrator(server, admin):
    grace = server.client("grace")
    ask(grace)
    configuring, reading, erasing = re.findall(r"```graphql\n(.*?)```", PAGE.read_text(), re.DOTALL)

    assert admin.mutate(configuring)["workspace"] == {"aiEnabled": True, "monthlyTokens": 5_000_000}
    records = admin.one(reading)
    assert [row["key"] for row in records["usageReport"]["nodes"]] == ["grace"]
    assert [event["action"] for event in records["auditEvents"]["nodes"]] == ["SETTINGS_CHANGED"]
    assert (admin.mutate(erasing)["erasedConversations"], listed(grace)) == (1, [])


def test_a_provider_is_sent_no_id_and_no_other_conversation(sqlite_server, provider):
    person = sqlite_server.client("grace-hopper")
    project = create_project(person)
    create(person, "Another conversation", projectId=project)
    reply = ask(person, conversationId=create(person, "This conversation", projectId=project))

    [request] = provider.requests
    sent = json.dumps([request.headers, request.body])
    assert "This conversation" in sent
    for private in (person.person, person.workspace, person.token, project, reply["id"], "Another"):
        assert private not in sent
