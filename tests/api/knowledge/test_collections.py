import json

import pytest
import sqlalchemy as sa

from domain.records.library.knowledge import (
    MAX_COLLECTIONS,
    MAX_DOCUMENT_BYTES,
    MAX_DOCUMENT_PASSAGES,
    MAX_DOCUMENTS,
)
from tests.api.files.making import download, refusal, upload
from tests.api.knowledge.keeping import (
    CREATE,
    DELETE,
    READER,
    REFUNDS,
    SALARIES,
    UPDATE,
    ask,
    cited,
    create,
    documents,
    found,
    listed,
    put,
    remove,
    sent,
    texts,
)
from tests.api.replies.asking import CHANGES, RESYNC, create_project, error_code
from tests.support.provider import Script
from tests.support.server import ALL_PERMISSIONS, eventually, new_workspace

NODE = "query($id: ID!) { node(id: $id) { id } }"
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108020000009077"
    "53de0000000c49444154789c63606060000000040001f61738550000000049454e44ae426082"
)


def sql(server, statement, **parameters):
    with server.services.store.database.engine.connect() as connection:
        result = connection.execute(sa.text(statement), {"w": server.workspace, **parameters})
        return result.all() if result.returns_rows else None


def rows_left(server, workspace=None):
    tables = ("collections", "documents", "files", "passages", "file_pieces")
    count = "SELECT count(*) FROM {} WHERE workspace_id = :w"
    return sum(sql(server, count.format(each), w=workspace or server.workspace)[0][0] for each in tables)


def test_only_knowledge_manage_creates_fills_and_deletes_a_collection_that_the_workspace_reads(server, api):
    manual, grace = create(api, pages={"refunds.md": REFUNDS}), server.client("grace", permissions=READER)

    assert texts(grace, "refund within 30 days") == [REFUNDS]
    assert [(each["documentCount"], each["viewerCanEdit"]) for each in listed(grace)] == [(1, False)]
    assert error_code(grace.one(CREATE, input={"key": "mine", "name": "Mine"})) == "FORBIDDEN"
    assert error_code(grace.one(UPDATE, id=manual, input={"name": "Mine"})) == "FORBIDDEN"
    assert error_code(grace.one(DELETE, id=manual)) == "FORBIDDEN"
    assert (put(grace, "a.md", "Mine").status_code, remove(grace, "refunds.md").status_code) == (403, 403)

    stranger = server.client(workspace=new_workspace())
    file_id = documents(api, manual)[0]["file"]["id"]
    assert (listed(stranger), texts(stranger, "refund within 30 days")) == ([], [])
    assert (stranger.one(NODE, id=manual), download(stranger, file_id).status_code) == (None, 404)
    assert put(stranger, "a.md", "Mine").status_code == 404
    assert error_code(stranger.one(DELETE, id=manual)) == "NOT_FOUND"

    api.mutate(DELETE, id=manual)
    assert (listed(api), texts(api, "refund within 30 days"), download(api, file_id).status_code) == (
        [],
        [],
        404,
    )
    eventually(lambda: rows_left(server) == 0)


def test_a_collection_has_a_key_of_its_own_a_name_and_a_limit(sqlite_server):
    api = sqlite_server.client()
    manual = create(api, description=" How to ")
    for fields in ({"key": "manual"}, {"key": "a/b"}, {"key": ""}, {"name": " "}, {"permission": "\0"}):
        [error] = api.one(CREATE, input={"key": "other", "name": "Other", **fields})["userErrors"]
        assert (error["code"], error["field"]) == ("INVALID_INPUT", ["input", *fields])
    changed = api.mutate(UPDATE, id=manual, input={"name": "Guide"})["collection"]
    assert (changed["name"], changed["description"]) == ("Guide", "How to")

    for number in range(MAX_COLLECTIONS - 1):
        create(api, f"k{number}")
    assert error_code(api.one(CREATE, input={"key": "more", "name": "More"})) == "LIMIT_EXCEEDED"


def test_the_same_bytes_change_only_title_and_url_and_new_bytes_replace_the_old(api):
    manual = create(api)
    first = put(api, "billing/refunds.md", REFUNDS, url="/help/refunds")
    again = put(api, "billing/refunds.md", REFUNDS, title="Moneyback", url="https://example.com/r")
    assert (first.status_code, again.status_code) == (201, 200)
    assert first.json()["file"] == again.json()["file"]
    [passage] = found(api, "moneyback")
    assert (passage["title"], passage["url"]) == ("Moneyback", "https://example.com/r")
    assert put(api, "billing/refunds.md", REFUNDS).json()["title"] == "Refunds"

    for broken, cause in ((b"%PDF-1.7 broken", "damaged"), (b"", "empty"), (PNG, "has none")):
        status, message = refusal(put(api, "billing/refunds.md", broken))
        assert (status, cause in message) == (400, True), message
    assert texts(api, "refund within days") == [REFUNDS]

    newer = REFUNDS.replace("30", "60")
    assert put(api, "billing/refunds.md", newer).status_code == 200
    assert texts(api, "refund within days") == [newer]
    assert download(api, first.json()["file"]["id"]).status_code == 404
    [document] = documents(api, manual)
    assert (download(api, document["file"]["id"]).text, document["status"]) == (newer, "READY")

    assert [remove(api, "billing/refunds.md").status_code for _ in "12"] == [204, 404]
    assert (documents(api, manual), texts(api, "refund within days")) == ([], [])


def test_a_path_is_plain_names_and_a_url_is_http_or_a_path_in_the_host(sqlite_server):
    api = sqlite_server.client()
    create(api)
    for path in ("", "a//b.md", "a/", "a\tb.md", "a\0.md", "é" * 600):
        assert put(api, path, REFUNDS).status_code == 400, path
    for url in ("javascript:alert(1)", "//example.com", "help"):
        assert put(api, "a.md", REFUNDS, url=url).status_code == 400, url
    assert [put(api, path, REFUNDS).status_code for path in ("caf\u00e9 ?.md", "cafe\u0301 ?.md")] == [
        201,
        200,
    ]


def test_documents_are_listed_by_path_and_found_by_a_piece_of_their_path_or_title(api):
    manual = create(api, pages={"b.md": REFUNDS, "a/100%.md": SALARIES, "c.md": "# Été\n\nSummer."})

    def paths(**arguments):
        return [each["path"] for each in documents(api, manual, **arguments)]

    assert paths(after=documents(api, manual, first=1)[0]["cursor"]) == ["b.md", "c.md"]
    assert [paths(search=each) for each in ("REFUND", "%", "ete")] == [["b.md"], ["a/100%.md"], ["c.md"]]


PAGE = """<html><head><title>Fees | Acme</title></head><body>
<nav>Zebra menu</nav><header>Zebra banner</header>
<h1>Late fees<a class="headerlink">¶</a></h1><p>A fee is due.</p><footer>Zebra Ltd</footer></body></html>"""
FEE = "# Late fees\n\nA fee is due."


def test_the_title_is_the_documents_own_and_front_matter_and_navigation_are_not_content(sqlite_server):
    api = sqlite_server.client()
    create(api)
    for path, content, title, text in [
        ("a.md", f"---\ntitle: 'Fees: all'\ntags: [zebra]\n---\n{FEE}", "Fees: all", FEE),
        ("a.md", f"\ufeff---\r\ntitle: 2024\r\n---\r\n{FEE}", "2024", FEE),
        ("a.md", f'+++\ntitle = "Fees"\n+++\n{FEE}', "Fees", FEE),
        ("a.md", f"---\ntitle: not: YAML\n---\n{FEE}", "Late fees", FEE),
        ("a.md", f"---\nA rule, then\n\n---\n{FEE}", "Late fees", None),
        ("a.md", "```\n# fee comment\n```\n\nFees due\n====\n", "Fees due", None),
        ("a.md", "# The *late* [`fee`](/f) is due {#fee}", "The late fee is due", None),
        ("a.html", PAGE, "Fees | Acme", FEE),
        ("some/fees.txt", "A fee is due.", "fees.txt", None),
    ]:
        assert put(api, path, content).json()["title"] == title
        assert texts(api, "fee due") == [text or content.strip()]
        remove(api, path)


def test_a_passage_has_its_title_and_the_headings_above_it_for_ranking_and_the_model(sqlite_server, provider):
    api, filler = sqlite_server.client(), "Some words stand here. " * 12
    page = f"# Billing\n{filler}\n## Cards\n{filler}\n## Giros\n{filler}\n### Limits\nAt most 900. {filler}"
    create(api)
    put(api, "a.md", page, title="Treasury")

    ask(api, "treasury giro limits")

    assert "[1] Treasury\n# Billing\n## Giros\n### Limits\nAt most 900." in sent(provider)


def test_a_permission_holds_on_every_way_to_the_text(server, api, provider):
    payroll = create(api, "payroll", {"pay.md": SALARIES}, permission="hr:read")
    holder = server.client("grace", permissions=[*READER, "hr:read"])
    provider.queue(Script(["41,000 [1]."]))
    answer, conversation = ask(holder, "What is the salary of a clerk?")
    file_id = answer["citations"][0]["passage"]["file"]["id"]
    assert download(holder, file_id).text == SALARIES
    assert "Salaries" in holder.request("GET", f"/export?conversation={conversation}").text

    demoted = server.client("grace", permissions=READER)
    assert (listed(demoted), demoted.one(NODE, id=payroll)) == ([], None)
    assert cited(demoted, answer) == [{"number": 1, "passage": None}]
    assert "Salaries" not in demoted.request("GET", f"/export?conversation={conversation}").text
    # Whoever manages it sees that it is there, and no more.
    assert [(each["viewerCanEdit"], each["viewerCanRead"]) for each in listed(api)] == [(True, False)]
    for person, fields in ((demoted, {"conversationId": conversation}), (api, {})):
        assert (texts(person, "salary of a clerk"), person.one(NODE, id=file_id)) == ([], None)
        assert download(person, file_id).status_code == 404
        ask(person, "What is the salary of a clerk?", **fields)
        assert ("a year" in sent(provider), provider.requests[-1].tools) == (False, {})


def test_changes_tell_of_a_collection_only_those_who_can_see_it(server, api):
    grace = server.client("grace", permissions=READER)
    with grace.sse(CHANGES) as changes:
        assert changes.event() == RESYNC
        create(api, "payroll", {"pay.md": SALARIES}, permission="hr:read")
        manual = create(api)
        assert changes.event() == {"kind": "CREATED", "id": manual}
        put(api, "a.md", REFUNDS)
        assert changes.event() == {"kind": "UPDATED", "id": manual}
        api.mutate(UPDATE, id=manual, input={"permission": "hr:read"})
        assert changes.event() == {"kind": "DELETED", "id": manual}


def test_changes_are_audited_and_documents_stay_when_their_uploader_is_erased(server, api):
    def events():
        query = "{ workspace { auditEvents { nodes { action actorId detail } } } }"
        return [tuple(each.values()) for each in reversed(api.one(query)["auditEvents"]["nodes"])]

    grace = server.client("grace")
    create(grace, pages={"refunds.md": REFUNDS, "old.md": SALARIES})
    put(grace, "refunds.md", REFUNDS)
    remove(grace, "old.md")
    actions = ["COLLECTION_CREATED", "DOCUMENT_SAVED", "DOCUMENT_SAVED", "DOCUMENT_DELETED"]
    assert [(action, actor, json.loads(detail)["key"]) for action, actor, detail in events()] == [
        (action, "grace", "manual") for action in actions
    ]

    api.mutate('mutation { personErase(personId: "grace") { userErrors { code } } }')

    assert texts(api, "refund within 30 days") == [REFUNDS]
    assert "grace" not in repr(events())


def test_a_workspace_has_limits_on_its_documents_their_passages_and_their_bytes(sqlite_server):
    server, api = sqlite_server, sqlite_server.client()
    create(api, pages={"a.md": REFUNDS})
    grow = "UPDATE files SET {} = :n WHERE workspace_id = :w"

    sql(server, grow.format("passage_count"), n=MAX_DOCUMENT_PASSAGES)
    assert "200,000 passages" in refusal(put(api, "b.md", SALARIES))[1]
    assert put(api, "a.md", SALARIES).status_code == 200

    columns = [name for (name,) in sql(server, "SELECT name FROM pragma_table_info('files')")]
    copied = ", ".join("id || i" if name == "id" else name for name in columns)
    numbers = "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < :n)"
    copy = f"{numbers} INSERT INTO files SELECT {copied} FROM files, n WHERE workspace_id = :w AND ready"
    sql(server, copy, n=MAX_DOCUMENTS)
    assert "20,000 documents" in refusal(put(api, "b.md", SALARIES))[1]
    sql(server, "DELETE FROM files WHERE workspace_id = :w AND length(id) > 25")

    # More than a person may have is no obstacle.
    sql(server, grow.format("stored_bytes") + " AND ready", n=MAX_DOCUMENT_BYTES - 10_000)
    assert put(api, "b.md", SALARIES).status_code == 201
    assert refusal(put(api, "c.md", "word " * 2_000))[0] == 413


def test_replace_takes_the_file_of_that_name_out_and_the_same_bytes_are_never_there_twice(api):
    project, other = create_project(api), create_project(api)

    def add(project_id, file_id, *, replace=False):
        query = """mutation($p: ID!, $f: ID!, $r: Boolean!) {
          projectFileAdd(projectId: $p, fileId: $f, replace: $r) { project { files { nodes { id } } } }
        }"""
        files = api.mutate(query, p=project_id, f=file_id, r=replace)["project"]["files"]["nodes"]
        return {each["id"] for each in files}

    first, second, third = (upload(api, f"The fee is {n}.", "fees.txt") for n in (1, 2, 3))
    add(other, first)
    add(project, first)
    assert add(project, upload(api, "The fee is 1.", "copy.txt")) == {first}
    assert add(project, upload(api, "The fee is 1.", "fees.txt"), replace=True) == {first}
    assert add(project, second) == {first, second}
    assert add(project, third, replace=True) == {third}

    query = 'query($id: ID!) { project(id: $id) { passages(question: "fee") { text title url } } }'
    assert api.one(query, id=project)["passages"] == [
        {"text": "The fee is 3.", "title": "fees.txt", "url": None}
    ]
    assert [download(api, each).status_code for each in (first, second)] == [200, 404]


@pytest.mark.slow
def test_the_platforms_collection_for_everyone_is_read_everywhere_and_changed_only_by_its_administrators(
    start_server, database_url, provider
):
    server = start_server(database_url, platform_workspace="vendor", cors_origins=["https://host.example"])
    everything = [*ALL_PERMISSIONS, "platform:admin"]
    vendor, tenant = (
        server.client(workspace="vendor", permissions=everything),
        server.client(permissions=everything),
    )
    clerk = server.client("clerk", workspace="vendor")
    for_everyone = {"key": "manual", "name": "Manual", "audience": "EVERYONE"}
    assert [error_code(each.one(CREATE, input=for_everyone)) for each in (tenant, clerk)] == ["FORBIDDEN"] * 2
    assert error_code(vendor.one(CREATE, input=for_everyone | {"permission": "x"})) == "INVALID_INPUT"

    with tenant.sse(CHANGES) as changes:
        changes.event()
        create(vendor, "internal", {"pay.md": SALARIES})
        manual = create(vendor, pages={"refunds.md": REFUNDS}, audience="EVERYONE")
        assert changes.event() == {"kind": "CREATED", "id": manual}
    assert error_code(vendor.one(UPDATE, id=manual, input={"permission": "x"})) == "INVALID_INPUT"
    for outsider in (tenant, clerk):
        assert [put(outsider, "a.md", "No").status_code, remove(outsider, "refunds.md").status_code] == [
            403
        ] * 2
        assert error_code(outsider.one(UPDATE, id=manual, input={"name": "No"})) == "FORBIDDEN"
        assert error_code(outsider.one(DELETE, id=manual)) == "FORBIDDEN"

    provider.queue(Script(["30 days [1]."]))
    passage = ask(tenant, "How long can customers ask for a refund?")[0]["citations"][0]["passage"]
    assert (passage["text"], download(tenant, passage["file"]["id"]).text) == (REFUNDS, REFUNDS)
    assert [(each["key"], each["viewerCanEdit"]) for each in listed(tenant)] == [("manual", False)]
    [internal] = found(vendor, "salary of a clerk", ["internal"])
    assert SALARIES not in texts(tenant, "salary of a clerk")
    assert (download(tenant, internal["file"]["id"]).status_code, rows_left(server)) == (404, 0)

    create(tenant, pages={"ours.md": "Our customers ask for a refund by phone."})
    both = found(tenant, "customers ask for a refund", ["manual"])
    assert {each["collection"]["audience"] for each in both} == {"WORKSPACE", "EVERYONE"}

    plan = """mutation($w: String!) {
      workspacePlanSet(workspaceId: $w, plan: {fileBytes: 2000}) { userErrors { code } }
    }"""
    vendor.mutate(plan, w=server.workspace)
    assert "On its plan" in refusal(put(tenant, "long.md", "word " * 400))[1]
    vendor.mutate(
        "mutation($w: String!) { workspaceErase(workspaceId: $w) { userErrors { code } } }",
        w=server.workspace,
    )
    assert (rows_left(server), texts(tenant, "customers ask for a refund")) == (0, [REFUNDS])

    for method in ("PUT", "DELETE"):
        asking = {"Origin": "https://host.example", "Access-Control-Request-Method": method}
        assert server.http.options("/collections/manual/documents/a.md", headers=asking).status_code == 200
