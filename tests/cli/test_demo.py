import signal

from tests.api.knowledge import keeping
from tests.cli.operations import ASK, titles

EVERYTHING = """{
  conversations(filter: {archived: null}) { nodes { id scope { subjectId returnUrl } } }
  projects { nodes { conversationCount } }
}"""


def test_samples_come_on_the_first_start_only(database_url, start_server):
    with start_server(database_url, demo=True) as first:
        api = first.client_with(None)
        samples = api.data(EVERYTHING)
        conversations = samples["conversations"]["nodes"]
        scope = {"subjectId": "query-overdue-invoices", "returnUrl": "/console/host.html"}
        assert [each["scope"] for each in conversations if each["scope"]] == [scope]
        assert [project["conversationCount"] for project in samples["projects"]["nodes"]] == [1, 2]
        page = keeping.found(api, "Can a customer ask for a refund?")[0]
        assert (page["title"], page["collection"]["key"]) == ("Refunds and credit notes", "manual")
        assert "within 30 days" in api.http.get(page["url"]).text
        delete = "mutation($ids: [ID!]!) { conversationsDelete(ids: $ids) { userErrors { code } } }"
        api.mutate(delete, ids=[each["id"] for each in conversations])

    assert titles(start_server(database_url, demo=True).client_with(None)) == set()


def test_the_demo_prints_working_addresses_and_keeps_its_data_apart(launch):
    jazz, api = launch(command=["demo"])
    addresses = [word for word in jazz.output.split() if word.startswith("http://")]
    assert addresses == [f"{jazz.url}{path}" for path in ("/", "/console/host.html", "/graphql")]
    for address in addresses:
        assert "<html" in api.http.get(address, headers={"Accept": "text/html"}).text
    assert "Welcome to Jazz" in titles(api)
    assert [file.name for file in jazz.folder.rglob("*.db")] == ["demo.db"]


def test_an_in_memory_demo_leaves_nothing_behind_after_ctrl_c(launch, tmp_path):
    kept = tmp_path / "kept.db"
    options = {"env": {"TMPDIR": str(tmp_path)}, "database_url": f"sqlite:///{kept}"}
    jazz, api = launch(command=["demo", "--in-memory"], **options)
    api.mutate(ASK, question="Fleeting")
    assert {"Fleeting", "Welcome to Jazz"} <= titles(api)
    assert list(tmp_path.rglob("*.db"))

    jazz.process.send_signal(signal.SIGINT)
    assert jazz.wait() == 0
    assert "Traceback" not in jazz.output
    assert list(tmp_path.rglob("*.db*")) == []
