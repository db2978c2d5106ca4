import pytest

from tests.api.history.person import ids, scope, turns


def get_or_create(person, given, **fields):
    payload = person.do("conversationCreate", input={"scope": given, **fields})
    return payload["conversation"], payload["reused"]


def test_a_new_scope_creates_a_conversation_named_after_its_label(ada):
    given = scope(subjectId="q1", draftKey="d1", returnUrl="/queries/1")
    chat, reused = get_or_create(ada, given, messages=turns("Only open ones", "Done"))
    assert (reused, chat["title"], chat["scope"]) == (False, "Refining: Open deals", given)
    assert ada.texts(chat) == ["Only open ones", "Done"]
    assert ada.create(scope=scope(subjectId="q2"), title="Mine")["title"] == "Mine"
    assert ada.create(scope=scope(subjectId="q3", label="x" * 200))["title"] == "Refining: " + "x" * 110
    assert (
        ada.create(scope=scope(subjectId="q4", label="x" * 109 + "👍🏽"))["title"] == "Refining: " + "x" * 109
    )


def test_a_match_is_reused_and_only_its_archive_time_is_cleared(ada):
    chat = ada.create("Hello", scope=scope())
    archived = ada.change("conversationArchive", chat)
    other = {"title": "Other", "messages": turns("More"), "projectId": ada.create_project()["id"]}
    match, reused = get_or_create(ada, scope(subjectId="q1", draftKey="d9", label="Renamed"), **other)
    assert reused
    assert match == archived | {"archivedAt": None, "state": "ACTIVE"} == ada.reread(chat)
    assert (ada.texts(chat), ada.listed()) == (["Hello"], [chat["id"]])


def test_the_subject_is_looked_for_before_the_draft_key(ada):
    saved, draft = ada.create(scope=scope(subjectId="q1")), ada.create(scope=scope(draftKey="d1"))
    assert get_or_create(ada, scope(subjectId="q1", draftKey="d1")) == (saved, True)
    assert get_or_create(ada, scope(subjectId="q2", draftKey="d1")) == (draft, True)


def test_a_draft_key_never_matches_a_conversation_of_a_different_subject(ada):
    draft = ada.create(scope=scope(draftKey="d1"))
    saved = ada.change("conversationScopeSet", ada.create(), scope=scope(subjectId="q1", draftKey="d1"))
    assert get_or_create(ada, scope(draftKey="d1")) == (saved, True)
    assert get_or_create(ada, scope(subjectId="q2", draftKey="d1")) == (draft, True)
    ada.do("conversationDelete", id=draft["id"])
    assert get_or_create(ada, scope(subjectId="q2", draftKey="d1"))[1] is False


def test_a_match_has_the_same_kind_owner_and_exact_reference(ada, grace):
    shared = ada.create_project(shared=True)["id"]
    ada.create(scope=scope(subjectId="q1"), projectId=shared)
    assert get_or_create(grace, scope(subjectId="q1"), projectId=shared)[1] is False
    for given in ({"kind": "DIRECTORY", "subjectId": "q1"}, {"draftKey": "q1"}, {"subjectId": "Q1"}):
        assert get_or_create(ada, scope(**given))[1] is False


def test_setting_a_scope_checks_no_uniqueness_and_the_most_recently_updated_match_wins(ada):
    first = ada.create(scope=scope())
    second = ada.change("conversationScopeSet", ada.create(), scope=scope())
    assert get_or_create(ada, scope())[0] == second
    ada.change("conversationArchive", first)
    assert get_or_create(ada, scope())[0]["id"] == first["id"]


@pytest.mark.parametrize("reference", ["subjectId", "draftKey"])
def test_simultaneous_calls_create_exactly_one(ada, at_once, reference):
    for attempt in "abc":
        given = scope(**{reference: attempt})
        results = at_once(
            8, lambda person, _, given=given: get_or_create(person, given, messages=turns("Hi"))
        )
        [only] = ada.listed(**{reference: attempt})
        assert {(chat["id"], chat["messageCount"]) for chat, _ in results} == {(only, 1)}
        assert [reused for _, reused in results].count(False) == 1


def test_setting_a_scope_replaces_it_whole_and_only_an_explicit_null_clears_it(ada):
    chat = ada.create(scope=scope(draftKey="d1", returnUrl="/drafts/1"))
    saved = ada.change("conversationScopeSet", chat, scope=scope(subjectId="q1", label="Saved"))
    assert saved["scope"] == scope(subjectId="q1", label="Saved", draftKey=None, returnUrl=None)
    assert ada.refusal("conversationScopeSet", id=chat["id"])["code"] == "INVALID_INPUT"
    assert ada.reread(chat) == saved
    cleared = ada.change("conversationScopeSet", chat, scope=None)
    assert (cleared["scope"], cleared["title"]) == (None, chat["title"])
    assert ada.ask("Now?", conversationId=chat["id"])["status"] == "COMPLETED"


@pytest.mark.parametrize("kind", ["QUERY", "DIRECTORY"])
@pytest.mark.either_database
def test_a_reply_in_a_scoped_conversation_is_refused_before_any_model_call(ada, provider, kind):
    chat = ada.create("Hello", "Done", scope=scope(kind=kind, subjectId="s", returnUrl="/back"))
    asking = {"question": "Why?", "conversationId": chat["id"]}
    again = {"messageId": ids(ada.messages(chat))[1]}
    for name, given in [("replyGenerate", asking), ("replyStart", asking), ("replyRegenerate", again)]:
        error = ada.refusal(name, input=given)
        assert (error["code"], error["returnUrl"]) == ("SCOPED_CONVERSATION", "/back")
        assert error["message"].rstrip(".") == f"Open the {kind.lower()} to continue this conversation"
    assert (provider.requests, ada.reread(chat)) == ([], chat)
