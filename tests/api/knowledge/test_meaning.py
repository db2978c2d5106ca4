"""Ranking by meaning, with the scripted provider as the embedding model."""

import pytest

from domain.records.callers import Caller
from domain.use_cases import embedding
from tests.api.files.making import passages, project_with
from tests.api.governance import actions
from tests.api.governance.backstage import tables_holding
from tests.api.knowledge.keeping import REFUNDS, ask, create, documents, put, sent, texts
from tests.support.migrated import migrated_postgresql_url, migrated_sqlite_url
from tests.support.process import run_jazz
from tests.support.provider import Script
from tests.support.server import Server, eventually, new_workspace

MODEL = "openai/text-embedding-3-small"
HOLIDAY = "# Time off\n\nStaff get 27 days of holiday."
PAGES = {"holiday.md": HOLIDAY, "refunds.md": REFUNDS}
IN_OTHER_WORDS = "Any vacation?"
ROW = "purpose replyId personId model status inputTokens costUsd"


@pytest.fixture(scope="module")
def on_sqlite(tmp_path_factory, shared_provider):
    url = migrated_sqlite_url(tmp_path_factory.mktemp("meaning") / "jazz.db")
    with Server(url, shared_provider, embedding_model=MODEL) as server:
        yield server


@pytest.fixture(scope="module")
def on_postgresql(postgres, shared_provider):
    with Server(migrated_postgresql_url(postgres), shared_provider, embedding_model=MODEL) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def server(request, provider):
    server = request.getfixturevalue(f"on_{request.param}")
    server.workspace = new_workspace()
    return server


only_on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def wait_for(api, collection, *statuses):
    eventually(lambda: [each["status"] for each in documents(api, collection)] == list(statuses))


def embedded(api, pages=PAGES):
    collection = create(api, pages=pages)
    wait_for(api, collection, *["READY"] * len(pages))
    return collection


def embedding_calls(api):
    return actions.every_page(api, "modelRequests", ROW, "purpose: EMBEDDING,")[::-1]


def texts_sent(provider):
    return [text for call in provider.embedded for text in call]


def test_a_question_in_other_words_finds_its_page_and_an_unrelated_one_finds_none(api, provider):
    embedded(api)

    ask(api, IN_OTHER_WORDS)

    assert "27 days" in sent(provider)
    assert texts(api, IN_OTHER_WORDS)[0] == HOLIDAY
    assert texts(api, "Which staff birthday comes first?") == []
    # The scripted model finds no meaning in these short words.
    assert texts(api, "27 days") != []


def test_calls_are_in_the_ledger_by_purpose_and_count_towards_the_allowance(api, provider):
    actions.configure(api, monthlyTokensPerPerson=100_000)
    embedded(api, {"holiday.md": HOLIDAY})

    texts(api, IN_OTHER_WORDS)

    common = {"purpose": "EMBEDDING", "replyId": None, "model": MODEL, "status": "COMPLETED"}
    page, question = embedding_calls(api)
    assert page == common | {"personId": None, "inputTokens": 11, "costUsd": page["costUsd"]}
    assert (question["personId"], question["inputTokens"], float(question["costUsd"])) == ("ada", 2, 4e-8)
    assert actions.ledger(api) == []
    assert actions.used_and_held(actions.workspace_usage(api)) == (13, 0)
    assert actions.used_and_held(actions.own_usage(api)) == (2, 0)


def test_only_the_passages_that_changed_are_embedded_again_and_erasing_leaves_no_vector(
    server, api, provider
):
    sections = [f"# Part {number}\n\n{f'topic{number} ' * 40}\n\n" for number in range(40)]
    collection = create(api)
    put(api, "long.md", "".join(sections), title="Guide")
    wait_for(api, collection, "READY")
    assert len(texts_sent(provider)) == 40

    put(api, "long.md", "".join([HOLIDAY + " " * 200 + "\n\n", *sections[:-1]]), title="Guide")
    wait_for(api, collection, "READY")

    assert texts_sent(provider)[40:] == [f"Guide\n{HOLIDAY}"]
    assert texts(api, IN_OTHER_WORDS)[0] == HOLIDAY
    project_with(server.client("leaver"), "The automobile is red.")
    eventually(lambda: any(each["personId"] == "leaver" for each in embedding_calls(api)))
    actions.erase(api, "leaver")
    assert tables_holding(server, "leaver") == set()


@only_on_sqlite
def test_a_project_is_embedded_at_its_owners_cost_and_not_for_someone_without_ai(server, api, provider):
    without = server.client("grace", permissions=[])
    theirs, own = project_with(without, "The automobile is blue."), project_with(api, HOLIDAY)

    eventually(lambda: passages(api, own, IN_OTHER_WORDS))

    assert {each["personId"] for each in embedding_calls(api)} == {"ada"}
    assert passages(server.client(permissions=[]), own, "Any leave?") == []
    assert (passages(without, theirs, "car"), len(passages(without, theirs, "blue"))) == ([], 1)
    assert set(texts_sent(provider)) == {f"file 0\n{HOLIDAY}", IN_OTHER_WORDS}


@only_on_sqlite
@pytest.mark.parametrize(
    ("closed", "opened", "cause"),
    [
        ({"aiEnabled": False}, {"aiEnabled": True}, "AI is switched off"),
        ({"monthlyTokens": 1}, {"monthlyTokens": None}, "allowance"),
    ],
)
def test_without_the_switch_or_allowance_no_text_is_sent_until_it_is_back(
    server, api, provider, closed, opened, cause
):
    collection = embedded(api, {"holiday.md": HOLIDAY})
    actions.configure(api, **closed)
    provider.embedded.clear()

    put(api, "refunds.md", REFUNDS)
    wait_for(api, collection, "READY", "FAILED")

    assert cause in documents(api, collection)[1]["error"]
    assert (texts(api, IN_OTHER_WORDS), texts(api, "refund"), provider.embedded) == ([], [REFUNDS], [])
    actions.configure(api, **opened)
    server.clock.advance(minutes=1)
    wait_for(api, collection, "READY", "READY")
    assert texts(api, "reimbursement")[0] == REFUNDS


@only_on_sqlite
@pytest.mark.parametrize("script", [Script(status=500), Script(delay=600)])
def test_a_question_is_ranked_by_words_when_the_model_fails_or_is_slow(api, provider, script, caplog):
    embedded(api)
    provider.embedding = script

    assert texts(api, "holiday") == [HOLIDAY]

    assert embedding_calls(api)[-1]["status"] == "FAILED"
    assert actions.workspace_usage(api)["heldTokens"] == 0
    assert "ranked by words" in caplog.text
    assert "holiday" not in caplog.text


@only_on_sqlite
def test_a_document_that_the_model_refuses_is_found_by_its_words_and_holds_up_no_other(server, api, provider):
    provider.embedding = lambda texts: Script(status=400 if "refund" in str(texts) else 200)
    collection = create(api, pages={"refunds.md": REFUNDS})
    wait_for(api, collection, "FAILED")

    put(api, "holiday.md", HOLIDAY)

    wait_for(api, collection, "READY", "FAILED")
    assert texts(api, "customers")[0] == REFUNDS


def test_a_call_that_its_instance_never_settled_gives_back_its_tokens(server, api):
    caller = Caller(server.workspace, "ada")
    server.run(server.services.store.write(caller, embedding._reserve, MODEL, "", 500, 1))
    assert actions.own_usage(api)["heldTokens"] == 500

    server.clock.advance(seconds=12)

    eventually(lambda: actions.own_usage(api)["heldTokens"] == 0)
    assert [each["status"] for each in embedding_calls(api)] == ["FAILED"]


def test_a_new_model_embeds_again_at_the_operators_cost_and_never_meets_the_old_vectors(
    start_server, sqlite_file_url, provider
):
    with start_server(sqlite_file_url, embedding_model=MODEL) as before:
        collection = embedded(before.client())
        used = actions.workspace_usage(before.client())["usedTokens"]
    server = start_server(sqlite_file_url, embedding_model="openai/another")
    api = server.client()
    provider.embedded.clear()

    assert (texts(api, IN_OTHER_WORDS), texts(api, "holiday"), provider.embedded) == ([], [HOLIDAY], [])
    server.clock.advance(minutes=1)
    wait_for(api, collection, "READY", "READY")

    assert actions.workspace_usage(api)["usedTokens"] == used
    assert actions.pick(embedding_calls(api), "personId", "model")[-1] == ("(operator)", "openai/another")
    assert texts(api, IN_OTHER_WORDS)[0] == HOLIDAY


@only_on_sqlite
def test_a_question_with_nothing_to_search_is_not_embedded(api, provider):
    ask(api, IN_OTHER_WORDS)

    assert provider.embedded == []


@only_on_sqlite
def test_project_files_that_the_command_imports_are_embedded(server, api, tmp_path):
    project_with(api, HOLIDAY)
    place = {"folder": tmp_path, "database_url": server.settings.database_url}
    run_jazz("export", "--output", "all.zip", "--workspace", api.workspace, "--person", api.person, **place)
    imported = run_jazz("import", "all.zip", "--workspace", api.workspace, "--person", "heir", **place)
    assert "1 file" in imported.stdout, imported.stderr

    heir = server.client(person="heir")
    [project] = heir.one("{ projects { nodes { id } } }")["nodes"]
    eventually(lambda: passages(heir, project["id"], IN_OTHER_WORDS))
