"""Attachments, projects' passages and citations in replies."""

import gc
import io
from base64 import b64decode

import pytest
from PIL import Image

from tests.api.files.making import (
    add,
    filler,
    messages,
    passages,
    pdf,
    picture,
    project_with,
    upload,
)
from tests.api.governance import actions
from tests.api.replies.asking import REGENERATE, ask, ended
from tests.api.teammate import calling
from tests.support.provider import Call, Script

HANDBOOK = pdf("Holiday allowance is 27 days.", "Refunds take five working days.", "Parking is free.")


def test_a_file_stays_available_to_later_questions_and_to_another_try(api, provider):
    reply = ask(api, fileIds=[upload(api, "The code is 4711.", "codes.txt")])
    ended(api, api.mutate(REGENERATE, input={"messageId": reply["messages"][1]["id"]})["reply"])
    actions.do(
        api, "messagesAppend", conversationId=reply["conversationId"], messages=actions.turns(*["Hm"] * 40)
    )
    ask(api, conversationId=reply["conversationId"])

    assert [request.question.count("The code is 4711.") for request in provider.requests] == [1, 1, 1]
    question, answer, *_ = messages(api, reply["conversationId"])
    assert (question["text"], question["files"]) == ("Why?", [{"name": "codes.txt"}])
    assert answer["evidence"]["files"] == [{"extent": "WHOLE", "file": {"name": "codes.txt"}}]


@pytest.mark.parametrize("limit_is", ["known", "found by a refusal"])
def test_a_file_that_does_not_fit_goes_as_its_best_passages(
    start_server, sqlite_file_url, provider, limit_is
):
    settings = {"model_context_tokens": 6000, "max_output_tokens": 500} if limit_is == "known" else {}
    api = start_server(sqlite_file_url, **settings).client()
    provider.max_prompt_characters = 17_000
    long = upload(api, filler(40) + "The zebra crossing closes on Friday.\n\n" + filler(40), "long.txt")

    reply = ask(api, "When does the zebra crossing close?", fileIds=[upload(api, "A short note."), long])

    sent = provider.requests[-1].question
    assert ("closes on Friday" in sent, "A short note." in sent, "too long to send whole" in sent) == (
        True,
    ) * 3
    evidence = messages(api, reply["conversationId"])[1]["evidence"]
    assert [each["extent"] for each in evidence["files"]] == ["WHOLE", "PASSAGES"]
    ask(api, "Summarize", conversationId=ask(api, "Summarize", fileIds=[long])["conversationId"])
    assert "Paragraph 0 " in provider.requests[-1].question


def test_an_answer_cites_the_passages_that_it_was_sent(api, provider):
    provider.queue(Script(["Five days [1], see also [7] and `rows[2]`."]))

    reply = ask(api, "How long do refunds take, in days?", projectId=project_with(api, HANDBOOK))

    assert "[1] file 0, page 2\nRefunds take five working days." in provider.requests[0].question
    assert "Parking" not in provider.requests[0].question
    answer = messages(api, reply["conversationId"])[1]
    passage = {"file": {"name": "file 0"}, "page": 2, "text": "Refunds take five working days."}
    assert answer["citations"] == [{"number": 1, "passage": passage}]
    assert answer["evidence"]["passages"] == [{"number": 1}, {"number": 2}]


@pytest.mark.parametrize(
    ("answer", "numbers"),
    [("So [1-3].", [1, 2, 3]), ("So [1, 2–3].", [1, 2, 3]), ("~~~\na[1]\n~~~\n``b[2]`` [3]", [3])],
)
def test_a_citation_can_be_a_range_and_is_never_in_code(sqlite_server, provider, answer, numbers):
    api = sqlite_server.client()
    provider.queue(Script([answer]))

    reply = ask(api, "Holiday, refunds, parking?", projectId=project_with(api, HANDBOOK))

    assert [each["number"] for each in messages(api, reply["conversationId"])[1]["citations"]] == numbers


@pytest.mark.either_database
def test_a_files_name_finds_its_beginning_and_a_project_takes_no_image(api):
    project = project_with(api, "Parking is free.")
    assert passages(api, project, "Show our handbook") == []

    add(api, project, upload(api, HANDBOOK, "Staff_handbook.pdf"))

    assert [each["page"] for each in passages(api, project, "Show our handbook")] == [1]
    assert add(api, project, upload(api, picture())) == ["INVALID_INPUT"]


@pytest.mark.either_database
def test_reading_a_replys_files_logs_nothing(api, caplog):
    reply = ask(api, fileIds=[upload(api, "Text")])

    found = api.one("query($id: ID!) { reply(id: $id) { files { name } } }", id=reply["id"])

    gc.collect()  # A task's error is logged when the task is collected.
    assert (found["files"], [each for each in caplog.records if each.name == "asyncio"]) == (
        [{"name": "notes.txt"}],
        [],
    )


@pytest.mark.either_database
def test_a_follow_up_finds_its_subject_and_a_new_subject_is_not_drowned(api, provider):
    others = [
        f"Part-timers get {thing} too."
        for thing in ["desks", "badges", "lockers", "laptops", "phones", "chairs", "pens", "hats", "cups"]
    ]
    holidays = [f"How many holiday days staff get each year: rule {number}." for number in range(12)]
    project = project_with(
        api, pdf(*others, *holidays, "Holiday for staff who are part-timers is pro rata.", "Parking is free.")
    )
    chat = ask(api, "How many holiday days do staff get each year?", projectId=project)["conversationId"]

    ask(api, "and for part-timers?", conversationId=chat)
    ask(api, "Parking?", conversationId=chat)

    assert "pro rata" in provider.requests[1].question
    assert "Parking is free." in provider.requests[2].question


@pytest.mark.parametrize(
    ("question", "wanted", "other"),
    [
        ("refunded invoices", "An invoice's refund takes a week.", "Our internet is down."),
        ("internal", "Internal mail is slow.", "Internet internet."),
        ("INV-204177", "INV-204177 is late.", "INV-204188 is late."),
        ("Kundigungsfrist", "Die Kündigung hat eine Frist.", "Der Urlaub ist lang."),
        ("退款需要多久", "我们的退款在五天内完成。", "停车场是免费的。"),
        ("คืนเงินกี่วัน", "การคืนเงินใช้เวลาห้าวัน", "ที่จอดรถฟรี"),
        ("환불은 언제", "환불을 원하시면 연락하세요", "주차는 무료입니다"),
        ("استرداد", "يتم الاسترداد خلال أسبوع", "موقف السيارات مجاني"),
        ("цена", "Наши цены растут.", "Парковка бесплатна."),
        ("taxes", "The tax is due.", "Parking is free."),
        ("٤٧١١", "Order 4711 is late.", "Order 4712 is late."),
        ("возврата", "Возврат занимает неделю.", "Парковка бесплатна."),
    ],
)
def test_passages_are_found_in_every_script(sqlite_server, question, wanted, other):
    api, padding = sqlite_server.client(), "-" * 200
    project = project_with(api, f"# 1\n{other}\n{padding}\n# 2\n{wanted}\n{padding}\n# 3\n{other}")

    assert wanted in passages(api, project, question)[0]["text"]


def test_the_ranking_is_the_same_on_both_databases_whatever_other_tenants_store(
    shared_sqlite_server, shared_postgresql_server
):
    texts = [
        pdf(*(f"{'red ' * (n % 4)}{'green ' * (n % 3)}blue {n} {part}" for n in range(20))) for part in "ab"
    ]
    noisy = shared_postgresql_server.client(workspace="noisy")
    project_with(noisy, pdf(*["red"] * 200))
    clients = (
        server.client(workspace="quiet") for server in (shared_sqlite_server, shared_postgresql_server)
    )

    one, other = (passages(api, project_with(api, *texts), "red green", 30) for api in clients)

    assert (one, len(one)) == (other, 30)


@pytest.mark.either_database
def test_a_passage_keeps_its_number_while_the_reply_waits(api, provider):
    project = project_with(api, "Refunds of all kinds take about five working days.")
    options = {"question": "Refunds?", "projectId": project, "tools": [calling.client_tool()]}
    reply = calling.waiting_for(api, provider, Call("open_page"), **options)
    add(api, project, upload(api, "Refunds! Refunds!", "new"))

    api.mutate(calling.COMPLETE, id=calling.call_id(reply), result="Done.")
    calling.idle(api, reply)

    assert "[1] file 0\n" in provider.requests[1].turns[1][1]
    assert "[2] new\n" in provider.requests[1].turns[1][1]


def test_a_question_has_up_to_ten_files_that_exist(api):
    assert actions.refusal(api, fileIds=[f"file_{n}" for n in range(11)])["code"] == "INVALID_INPUT"
    assert actions.refusal(api, fileIds=["file_0"])["field"] == ["input", "fileIds"]


@pytest.mark.parametrize("model", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5"])
def test_an_image_is_sent_upright_and_scaled(start_server, sqlite_file_url, provider, model):
    api, exif = start_server(sqlite_file_url, **provider.settings(model)).client(), Image.Exif()
    exif[0x0112] = 6  # The camera was turned.
    photo = upload(api, picture("JPEG", (4000, 2000), exif=exif), "photo.jpg")
    others = [upload(api, picture(kind)) for kind in ("GIF", "WEBP")]

    ask(api, fileIds=[photo, upload(api, picture(mode="RGBA", colour=(0, 0, 0, 0))), *others])

    *blocks, _ = provider.requests[0].body["messages"][-1]["content"]
    data = [
        each["source"]["data"] if "source" in each else each["image_url"]["url"].split(",")[1]
        for each in blocks
    ]
    turned, transparent, *_ = images = [Image.open(io.BytesIO(b64decode(each))) for each in data]
    assert (turned.size, dict(turned.getexif()), len(images)) == ((784, 1568), {}, 4)
    assert transparent.getpixel((5, 5)) == (255, 255, 255)


@pytest.mark.either_database
def test_an_image_is_sent_to_a_model_that_the_catalog_lacks_and_its_refusal_is_explained(api, provider):
    provider.queue(Script(status=400, error_message="This model does not support image input."))
    image = upload(api, picture())

    error = ask(api, fileIds=[image], failing=True)["error"]
    assert ("cannot see images" in error["message"], error["retryable"]) == (True, False)
    assert len(provider.requests) == 1
    assert ask(api, fileIds=[image])["status"] == "COMPLETED"
    assert "data:image/jpeg" in str(provider.requests[1].body)


@pytest.mark.slow
def test_an_image_is_refused_first_for_a_model_that_cannot_see(start_server, sqlite_file_url, provider):
    api = start_server(sqlite_file_url, **provider.settings("openai/gpt-3.5-turbo")).client()
    error = actions.refusal(api, fileIds=[upload(api, picture())])

    assert (error["code"], "cannot see images" in error["message"]) == ("INVALID_INPUT", True)
    assert (provider.requests, actions.ledger(api)) == ([], [])


@pytest.mark.either_database
def test_a_summary_gets_the_files_names_and_beginnings_and_a_named_page_is_sent(api, provider):
    project = project_with(api, pdf("Alpha opens.", *["These documents say so."] * 9), extension=".pdf")
    add(api, project, upload(api, pdf("Locks.", "Keys.", "Badges.", "Visitors sign in."), "Security.pdf"))

    ask(api, "Summarize these documents", projectId=project)
    ask(api, "What does page 4 of Security.pdf say?", projectId=project)

    summary, page = (request.question for request in provider.requests)
    assert [each in summary for each in ("Security.pdf; file 0.pdf", "Alpha opens.", "Locks.")] == [True] * 3
    assert "[1] Security.pdf, page 4\nVisitors sign in." in page


def test_a_number_stands_for_one_passage_through_a_conversation(api, provider):
    project = project_with(api, "Hotels cost up to 150.", "Passwords have 14 characters.")
    provider.queue(Script(["150 [1]."]), Script(["14 [2]."]), Script(["150 [1], and 14 [2]."]))
    chat = ask(api, "Hotels?", projectId=project)["conversationId"]

    ask(api, "Passwords?", conversationId=chat)
    ask(api, "Put both in one line", conversationId=chat)

    assert "[2] file 1\n" in provider.requests[1].question
    cited = [(each["number"], each["passage"]["text"][:6]) for each in messages(api, chat)[-1]["citations"]]
    assert cited == [(1, "Hotels"), (2, "Passwo")]


@pytest.mark.either_database
def test_a_first_question_says_that_its_project_was_not_available(server, api):
    selection = "{ notices project { id } messages { evidence { notices } } }"
    for project in (project_with(server.client("grace"), "Private."), "proj_gone"):
        reply = ask(api, projectId=project, selection=selection)
        assert (reply["notices"], reply["project"]) == (["PROJECT_UNAVAILABLE"], None)
        assert reply["messages"][1]["evidence"]["notices"] == ["PROJECT_UNAVAILABLE"]
    assert ask(api, selection=selection)["notices"] == []
