"""Filtering the audit log, and downloading it."""

import csv
from datetime import timedelta

from tests.api.governance import actions
from tests.api.quality.rating import code_of
from tests.support.server import eventually, new_workspace


def events(api, arguments):
    return actions.pick(
        actions.every_page(api, "auditEvents", "action actorId count", arguments, 1),
        "action",
        "actorId",
        "count",
    )


def download(api, **parameters):
    response = api.request("GET", "/audit.csv", params=parameters)
    assert response.status_code == 200 and response.headers["content-type"].startswith("text/csv")
    return list(csv.reader(response.text.splitlines()))


def test_the_log_is_filtered_by_action_actor_and_dates_when_grouped_too(server, api):
    grace = server.client("grace")
    actions.do(grace, "conversationDelete", id=actions.create(grace))
    actions.create(api), actions.create(api)
    server.clock.advance(days=3)
    midway = (server.clock() - timedelta(days=1)).isoformat()
    actions.configure(api, retentionDays=1)
    server.clock.advance(minutes=5)
    eventually(lambda: not actions.listed(api))
    deleted, changed = ("CONVERSATION_DELETED", "grace", 1), ("SETTINGS_CHANGED", "ada", 1)

    for grouping, expired in (
        ("", [("CONVERSATION_EXPIRED", None, 1)] * 2),
        ("groupExpiries: true,", [("CONVERSATION_EXPIRED", None, 2)]),
    ):
        assert events(api, grouping + "action: SETTINGS_CHANGED,") == [changed]
        assert events(api, grouping + "action: CONVERSATION_EXPIRED,") == expired
        assert (
            events(api, grouping + 'actorId: "grace",')
            == events(api, grouping + f'to: "{midway}",')
            == [deleted]
        )
        assert events(api, grouping + f'from: "{midway}",') == [*expired, changed]
        assert events(api, grouping + f'from: "{midway}", actorId: "grace",') == []
    for wrong in (
        f'from: "{midway}", to: "{midway}",',
        'to: "0001-01-01T00:00:00+14:00",',
        'actorId: "\\u0000",',
    ):
        assert code_of(events, api, wrong) == "INVALID_INPUT"


def test_the_download_has_every_page_and_its_cells_stay_text(server, api):
    formula = server.client("=HYPERLINK(1);@zoë")
    chats = [actions.create(formula) for _ in range(100)]
    actions.do(formula, "conversationsDelete", ids=chats)
    actions.configure(api, organizationName='A, "B";=1')

    header, newest, *rest = download(api)
    assert header == ["\ufefftime", "action", "actor", "subject", "detail"]
    assert newest[1:] == ["SETTINGS_CHANGED", "ada", "", '{"organizationName": "A, \\"B\\";\'=1"}']
    assert sorted(row[2:4] for row in rest) == [["'=HYPERLINK(1);'@zoë", chat] for chat in sorted(chats)]
    today = str(server.clock().date())
    assert download(api, action="SETTINGS_CHANGED", actorId="ada", **{"from": today}) == [header, newest]
    assert download(api, to=today) == download(server.client(workspace=new_workspace())) == [header]


def test_the_download_needs_an_administrator_and_refuses_a_filter_that_it_cannot_read(sqlite_server):
    def status(api, query=""):
        return api.request("GET", f"/audit.csv?{query}").status_code

    assert status(sqlite_server.client_with(None)) == 401
    assert status(sqlite_server.client(permissions=["feedback:review"])) == 403
    for query in ("action=ERASED", "from=03/15/2026", "actor=ada", "actorId=a&actorId=b", "actorId=%00"):
        assert status(sqlite_server.client(), query) == 400, query
