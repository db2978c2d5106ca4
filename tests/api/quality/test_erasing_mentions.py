"""`jazz erase --mentioning`."""

import json

from tests.api.files import making
from tests.api.governance import actions
from tests.api.governance.backstage import tables_holding
from tests.api.knowledge import keeping
from tests.api.quality.rating import answer, rate
from tests.api.replies import asking
from tests.api.teammate import calling
from tests.support.process import run_jazz
from tests.support.provider import Call, Script
from tests.support.server import new_workspace

NAME = "Zoë Ames"
KEPT = "Also there, and never deleted by this command: "


def erase(server, folder, *options, workspace=None):
    arguments = "erase", "--workspace", workspace or server.workspace, "--mentioning", "ZOE ames", *options
    return run_jazz(*arguments, folder=folder, database_url=server.settings.database_url)


def use_a_tool(api, provider, path="/", result="Opened."):
    reply = calling.waiting_for(
        api, provider, Call("open_page", {"path": path}), tools=[calling.client_tool()]
    )
    api.mutate(calling.COMPLETE, id=calling.call_id(reply), result=result)
    calling.idle(api, reply)


def mention_in_every_place(server, provider):
    """Each place has an owner of its name, so that a miss names itself."""
    at = server.client
    actions.create(at("title"), "Hello", title=NAME)
    actions.create(at("scope"), scope=asking.SCOPE | {"label": NAME}, title="A query")
    asking.act(at("archived"), "conversationArchive", actions.create(at("archived"), *["Hello"] * 45, NAME))
    actions.regenerate(at("version"), answer(at("version"), provider, text=NAME)[0])
    rate(at("comment"), answer(at("comment"), provider)[0], comment=NAME, share=True)
    answer(at("context"), provider, context=[{"label": "Customer", "text": NAME}])
    provider.queue(Script(reasoning=["Zo", "ë Ames"]))
    asking.ask(at("reasoning"))
    use_a_tool(at("arguments"), provider, path=NAME)
    use_a_tool(at("result"), provider, result=json.dumps({"note": f"To:\n{NAME}"}))
    use_a_tool(at("structured"), provider, result=json.dumps([*["A row"] * 9_000, NAME]))
    cited = making.upload(at("report"), "Zebras are striped.", f"{NAME}.txt")
    project = actions.create_project(at("report"))
    making.add(at("report"), project, cited)
    rate(
        at("report"), answer(at("report"), provider, "Zebras?", "Yes [1].", projectId=project)[0], share=True
    )
    actions.do(at("report"), "fileDelete", id=cited)
    # From here on, only the conversations hold the above.
    server.clock.advance(days=2)
    server.run(server.services.store.upkeep.purge_replies(server.clock(), 1_000))
    calling.waiting_for(
        at("waiting"), provider, Call("open_page", {"path": NAME}), tools=[calling.client_tool()]
    )
    provider.queue(Script(["Hello"], finish="content_filter"))
    asking.ask(at("failed"), NAME, failing=True)
    making.upload(at("file"), making.filler(5) + NAME)
    making.upload(at("file"), "Hello", "zoe_ames.txt")
    making.upload(at("file"), making.pdf("Signed, Zoe Ames", "Appendix"), "letter.pdf")
    places = """archived arguments comment context failed reasoning report result scope structured title
        version waiting"""
    return sorted(
        [*(f"{each}: conversations 1, files 0" for each in places.split()), "file: conversations 0, files 3"]
    )


def test_mentions_anywhere_are_counted_by_owner_and_deleted_only_with_confirm(
    server, api, provider, tmp_path
):
    counts = mention_in_every_place(server, provider)
    stays, file = actions.create(api, "Zoë James and Chloë Ames"), making.upload(api, "Zoe Amesbury")
    stranger = server.client(workspace=new_workspace())
    theirs = actions.create(stranger, "zoe ames")

    assert erase(server, tmp_path).stdout.splitlines() == [
        *counts,
        "Nothing was deleted. Add --confirm to delete these.",
    ]
    assert "MENTIONS_ERASED" not in str(actions.audit_log(api))
    assert erase(server, tmp_path, "--confirm").stdout.splitlines() == [*counts, "Deleted."]

    assert tables_holding(server, NAME, "zoe_ames", "Zo\\u00eb Ames", "u00eb Ames") == set()
    assert (actions.listed(api), actions.listed(stranger)) == ([stays], [theirs])
    assert making.download(api, file).status_code == 200
    [event] = actions.every_page(api, "auditEvents", "actorId detail", "action: MENTIONS_ERASED,")
    assert event["actorId"] == "(operator)"
    assert json.loads(event["detail"]) == {"conversations": 13, "files": 3}


def test_documents_and_instructions_are_listed_and_not_deleted(server, api, provider, tmp_path):
    actions.configure(api, instructions="Escalate to Zoe Ames.")
    project = actions.create_project(api, "Disputes", instructions="Ask Zoe Ames.")
    pages = {"staff.md": "Zoe Ames is a clerk.", "refunds.md": keeping.REFUNDS}
    collection = keeping.create(api, "hr", pages, permission="hr:read")
    _, chat = answer(api, provider)

    assert erase(server, tmp_path, "--confirm").stdout.splitlines() == [
        KEPT + "the workspace's instructions",
        KEPT + "the document staff.md in the collection hr",
        KEPT + f"the name, description or instructions of ada's project Disputes ({project})",
        KEPT + "the instruction, as sent, in 1 of ada's conversations",
        "No conversation or file holds those words.",
    ]
    assert (actions.listed(api), len(keeping.documents(api, collection))) == ([chat], 2)
    mistyped = erase(server, tmp_path, "--confirm", workspace="no-such")
    assert (mistyped.returncode, mistyped.stdout) == (1, "") and "Check --workspace" in mistyped.stderr
