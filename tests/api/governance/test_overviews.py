"""The reports that sum up a large workspace: heaviest users, grouped expiries, what retention would take."""

from base64 import urlsafe_b64encode

import pytest

from tests.api.governance.actions import (
    configure,
    create,
    create_long,
    create_project,
    do,
    erase,
    every_page,
    listed,
)
from tests.api.replies.asking import ask
from tests.support.provider import Script
from tests.support.provider.wire import Usage
from tests.support.server import eventually, new_workspace

EVENT = "id action subjectId createdAt count"
GROUPED = "groupExpiries: true,"
EXPIRED = "CONVERSATION_EXPIRED"

pytestmark = pytest.mark.slow


def error_of(api, selection):
    [error] = api.execute(f"{{ workspace {{ {selection} }} }}")["errors"]
    return error["extensions"]["code"]


def cursor_of(admin, field, arguments):
    page = admin.one(f"{{ workspace {{ {field}({arguments} first: 1) {{ pageInfo {{ endCursor }} }} }} }}")
    return page[field]["pageInfo"]["endCursor"]


def past_retention(admin, days):
    return admin.one(f"{{ workspace {{ count: conversationsPastRetention(days: {days}) }} }}")["count"]


def test_usage_by_tokens_has_the_heaviest_first_and_pages_through_ties(server, admin, provider):
    spent = [("a", 10, 5), ("gone", 20, 20), ("c|d", 30, 10), ("b", 1, 39), ("z", 30, 0), ("z", 0, 30)]
    for person, prompt, answer in spent:
        provider.queue(Script(["Yes"], usage=Usage(prompt, answer)))
        ask(server.client(person))
    ask(server.client("stranger", workspace=new_workspace()))
    erase(admin, "gone")

    by_tokens = "groupBy: PERSON, orderBy: TOKENS,"
    for size in (1, 2, 100):
        rows = every_page(admin, "usageReport", "key", by_tokens, size)
        assert [row["key"] for row in rows] == ["z", None, "b", "c|d", "a"]

    forged = urlsafe_b64encode(f"usage-by-tokens|{10**30}|a".encode()).decode()
    for cursor in (cursor_of(admin, "usageReport", "groupBy: PERSON,"), forged):
        assert (
            error_of(admin, f'usageReport({by_tokens} after: "{cursor}") {{ nodes {{ key }} }}')
            == "INVALID_INPUT"
        )
    assert (
        error_of(server.client(permissions=()), f"usageReport({by_tokens}) {{ nodes {{ key }} }}")
        == "FORBIDDEN"
    )


def test_each_days_expiries_are_one_event_on_exactly_one_page(server, api, admin, clock):
    def expire_after(remaining, **duration):
        clock.advance(**duration)
        eventually(lambda: len(listed(api)) == remaining)

    clock.advance(hours=24 - clock().hour)
    configure(admin, retentionDays=1)
    early = [create(api) for _ in range(3)]
    clock.advance(hours=2)
    create(api), create(api)
    expire_after(2, hours=23)
    configure(admin, organizationName="Between two sweeps")
    alone = create(api)
    before_second_sweep = every_page(admin, "auditEvents", EVENT, GROUPED)
    expire_after(1, hours=2)
    expire_after(0, days=1)

    grouped = every_page(admin, "auditEvents", EVENT, GROUPED)
    # The change between the sweeps has the time of the first, so either may come first.
    assert [(each["count"], each["subjectId"]) for each in grouped if each["action"] == EXPIRED] == [
        (1, alone),
        (5, None),
    ]
    assert [each["id"] for each in grouped[1:]] == [each["id"] for each in before_second_sweep]
    for size in (1, 2, 3):
        assert every_page(admin, "auditEvents", EVENT, GROUPED, size) == grouped
    plain = every_page(admin, "auditEvents", EVENT)
    assert [each["count"] for each in plain] == [1] * sum(each["count"] for each in grouped) == [1] * 8
    assert {each["subjectId"] for each in plain} >= {*early, alone}
    places = [[each["id"] for each in plain].index(each["id"]) for each in grouped]
    assert places == sorted(places)

    cursor = cursor_of(admin, "auditEvents", "")
    assert (
        error_of(admin, f'auditEvents({GROUPED} after: "{cursor}") {{ nodes {{ id }} }}') == "INVALID_INPUT"
    )
    assert (
        error_of(server.client(permissions=()), f"auditEvents({GROUPED}) {{ nodes {{ id }} }}") == "FORBIDDEN"
    )
    assert every_page(server.client(workspace=new_workspace()), "auditEvents", EVENT, GROUPED) == []


def test_conversations_past_retention_are_as_many_as_that_retention_then_deletes(server, api, admin, clock):
    grace, stranger = server.client("grace"), server.client(workspace=new_workspace())
    archived, renamed, deleted = create(api), create(api), create_long(api, 3)
    do(api, "conversationArchive", id=archived)
    create(grace, projectId=create_project(grace)), create(stranger)
    clock.advance(days=2)
    do(api, "conversationRename", id=renamed, title="Still in use")
    clock.advance(days=1, seconds=1)
    do(api, "conversationDelete", id=deleted)

    assert [past_retention(admin, days) for days in (1, 3, 4, 36_500)] == [3, 2, 0, 0]
    assert past_retention(stranger, 1) == 1
    assert {error_of(admin, f"conversationsPastRetention(days: {days})") for days in (0, 36_501)} == {
        "INVALID_INPUT"
    }
    assert error_of(server.client(permissions=()), "conversationsPastRetention(days: 1)") == "FORBIDDEN"

    configure(admin, retentionDays=3)
    clock.advance(minutes=2)
    eventually(lambda: past_retention(admin, 3) == 0)
    assert (listed(api, archived=None), listed(grace)) == ([renamed], [])
