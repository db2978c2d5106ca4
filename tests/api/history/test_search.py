import json
import time
import unicodedata

import pytest
import sqlalchemy as sa

from jazz.storage.tables.history import MessageRow
from tests.api.governance import actions
from tests.api.governance.backstage import awaiting_index, finish_indexing
from tests.api.history.person import ids
from tests.api.history.statements import statements_for
from tests.support.server import eventually

MATCH = "edges { node { id } match { before text after message { id } } }"
FOUND = [
    ("ÉCOLE", "école"),
    ("ÉCOLE", "e\u0301cole"),
    ("E\u0301COLE", "écol"),
    ("ecole", "ÉCOLE"),
    ("Straße", "STRASSE"),
    ("STRASSE", "straße"),
    ("ＡＢＣ", "abc"),
    ("abc", "ＢＣ"),
    ("ｶﾞｲﾄﾞ", "ガイ"),
    ("ΟΔΟΣ", "οδός"),
    ("İSTANBUL", "istanbul"),
    ("Привет, Ёж", "ЕЖ"),
    ("ᏣᎳᎩ", "ꮳꮃ"),
    ("Tiếng Việt", "viet tieng"),
    ("東京都に行く", "京"),
    (unicodedata.normalize("NFD", "한국"), "한"),
    ("we 👍🏽 it", "👍"),
    ("up 50% now", "50%"),
    ("a_b", "_"),
    ("and/or 5/%", "d/o 5/%"),
    ("C:\\temp\\*", "\\*"),
    ('a 5" nail', '5"'),
    ("the quarterly plan", "LAN   arter"),
    ("big red door", '"red door" big'),
    ("big red door", "“g red d”"),
    ("this AND that (NEAR)", "and (near)"),
    ("It doesn’t", "doesn't"),
    ("It doesn't", "doesn’t"),
    ("It won´t", "wonʼt"),
    ("a 7″ “screen”", '7"'),
    ("pages 10–12 − 3…", "10-12 ..."),
    ("non‑breaking", "non—breaking"),
    ("co\u00adoper\u200bation", "cooperation"),
    ("IŞIK", "ışık"),
    ("ışık", "ISIK"),
    ("Łódź", "lodz"),
    ("Tromsø œuvre Đà", "tromso oeuvre da"),
    ("مَدْرَسَة", "مدرسة"),
    ("مدرسة", "مَدْرَسَة"),
    ("أحمـــد", "احمد"),
    ("کتاب فارسی", "كتاب فارسي"),
    ("كتاب فارسي", "کتاب فارسی"),
    ("مستشفى", "مستشفي"),
    ("رقم ١٢٣", "123"),
    ("no. 456", "۴۵۶"),
    ("७८९ ๑๐", "789 10"),
    ("ज़रूरी फ़ाइल", "जरूरी फाइल"),
    ("जरूरी", "\u095bरूरी"),
    ("ਜ਼ਰੂਰ", "ਜਰੂਰ"),
    ("Þórður", "thordur"),
    ("שָׁלוֹם", "שלום"),
    ("I ❤\ufe0f it", '"❤ it"'),
    ("the **net** price", '"net price"'),
    ("the net\r\n  price", '"net price"'),
    ("> the net\n> price", '"net price"'),
    (">the **net**\r\n>\r\n>price", '"net price"'),
    ("they wrote\n> no", '"wrote > no"'),
    ("the net price", '"net   price"'),
    ("**Total**: `user_id` isn’t", "“total: user_id isn't”"),
    ("**提示：**明天**放**假", '"提示：明天放假"'),
    ("a/b 5% c\\d", '"a/b 5% c\\d"'),
    ("so 5 * 3", '"5 * 3"'),
    ("data about it", '"a about i"'),
    ("is a b, or c", '"is a b, or"'),
    ("well—so it’s", '"well-so it\'s"'),
    ("what?*!*", '"?!"'),
    ("then —> this", "->"),
    ("snake_case-name", "e_case-n"),
    ("bell\x07", "\x07"),
]
NOT_FOUND = [
    ("doesnt", "doesn't"),
    ("pages 10 12", "10-12"),
    ("up 500 now", '"50% now"'),
    ("a-xb", "a-_b"),
    ("net_price", '"net price"'),
    ("net, price", '"net price"'),
    ("so 5 3", '"5 * 3"'),
    ("so 5 3", '"5 > 3"'),
    ("x >= 5", '"x = 5"'),
    ("12*5", "125"),
    ("12*5", '"125"'),
    ("سؤال", "سوال"),
    ("कल", "काल"),
    ("500 units", "50%"),
    ("axb", "a_b"),
    ("abc", "a*"),
    ("andor", "d/o"),
    ("q\ufffd", "q\ufffe"),
    ("abc", "a\\bc"),
    ("a 5 nail", '5"'),
    ("big red door", '"door red"'),
    ("big red door", "“big door”"),
    ("big red door", "red OR blue"),
    ("が", "か"),
    ("か\u3099", "か"),
    ("か", "が"),
    ("한", "하"),
    (unicodedata.normalize("NFD", "한"), "하"),
]


@pytest.mark.slow
def test_case_form_width_and_accents_are_ignored_and_all_else_is_literal(ada):
    """Each is tried among the newest conversations, and again when only the index reaches it."""
    made = {
        text: ids([ada.create(text, title="#"), ada.create(title=text)]) for text, _ in (*FOUND, *NOT_FOUND)
    }

    def check(text, search):
        expected = made[text] if (text, search) in FOUND else []
        found = ada.listed(search=search)
        assert [each for each in made[text] if each in found] == expected, (text, search)

    for _ in range(10):
        ada.create(title="#")
    for text, search in (*FOUND, *NOT_FOUND):
        check(text, search)
    for text, search in (*FOUND, *NOT_FOUND):
        ada.do("conversationsMove", ids=made[text], projectId=None)
        check(text, search)


def test_the_index_rules_out_common_words_in_another_order_and_other_punctuation(server, ada):
    ada.create("The meeting and the customer, - or > so.")
    hit = ada.create("To the **customer** and the\nmeeting -> 5%")
    for _ in range(10):
        ada.create(title="#")

    for search in ('"the customer and the meeting"', "%", "->"):
        with statements_for(server, ada) as statements:
            assert ada.listed(search=search) == [hit["id"]]
        assert [each["ids"] for each in statements if "term_0" in str(each) and "ids" in each] == [
            [hit["id"]]
        ]


def test_much_text_is_found_before_and_after_a_job_indexes_it_and_not_once_deleted(server, ada, grace):
    server.clock.freeze()
    project = ada.create_project(shared=True)["id"]
    chat = ada.create(*(f"needle{number}. " + "hay " * 1_900 for number in range(20)), projectId=project)
    last = ada.messages(chat)[-1]
    early, late = ada.fork(last), ada.fork(last)
    server.clock.advance(seconds=1)
    for _ in range(10):
        ada.create(title="#", projectId=project)

    def check(*expected):
        for search in ("needle0.", '"needle19. hay"'):
            assert set(ada.listed(search=search)) == set(ids(expected))
            assert set(grace.listed(search=search, projectId=project)) == set(ids(expected))
            assert grace.listed(search=search) == []

    check(chat, early, late)
    assert awaiting_index(server) == 60
    ada.do("conversationDelete", id=early["id"])
    check(chat, late)
    finish_indexing(server)
    check(chat, late)
    ada.do("conversationDelete", id=late["id"])
    check(chat)


@pytest.mark.parametrize("server", ["postgresql"], indirect=True)
def test_the_job_stays_for_a_message_that_a_failing_change_held(server, ada):
    server.clock.freeze()
    chat = ada.create(*["hay " * 1_900] * 3)
    ada.fork(ada.messages(chat)[-1])
    waiting = (MessageRow.workspace_id == server.workspace) & ~MessageRow.in_index
    database = server.services.store.database
    with database.engine.connect() as change:
        database.begin(change, None)
        change.execute(sa.select(MessageRow.id).where(waiting).limit(1).with_for_update())
        server.clock.advance(seconds=5)
        eventually(lambda: awaiting_index(server) == 1)
        time.sleep(0.3)  # For the step that finds nothing else.
        change.rollback()
    finish_indexing(server)


def test_every_matching_message_of_a_conversation_can_be_reached(server, api):
    project = actions.create_project(api, shared=True)
    chat = actions.create(api, "A cat", "A dog", "Two CATS", "The cat sat", projectId=project)

    def page(reader, search="cat", after=None):
        query = """query($id: ID!, $search: String!, $after: String) { conversation(id: $id) {
          matches(search: $search, first: 2, after: $after) {
            nodes { text message { text } } pageInfo { hasNextPage endCursor }
          }
        } }"""
        found = reader.one(query, id=chat, search=search, after=after)["matches"]
        return [(each["text"], each["message"]["text"]) for each in found["nodes"]], found["pageInfo"]

    for reader in (api, server.client("grace")):
        newest, info = page(reader)
        assert (newest, info["hasNextPage"]) == ([("cat", "The cat sat"), ("CAT", "Two CATS")], True)
        assert page(reader, after=info["endCursor"])[0] == [("cat", "A cat")]
    assert page(api, "cat dog")[0] == page(api, " ")[0] == []


def test_the_title_or_one_message_must_hold_every_word(ada):
    ada.create("red", "door", title="Apart")
    ada.create("door", title="red")
    together = [ada.create("x", "door, red", title="#"), ada.create("x", title="Red door")]
    assert ada.listed(search="red door") == ids(together[::-1])


def test_the_longest_search_of_phrases_works_in_several_projects_at_once(ada):
    letters = "abcdefghijklmnopqrstuvwxyz0123456789αβγδ"
    chat = ada.create(" ".join(f"**x**\n{each}" for each in letters), projectId=ada.create_project("A")["id"])
    ada.create_project("B")
    search = json.dumps("".join(f'"x {each}"' for each in letters))
    projects = ada.get("projects", f"nodes {{ conversations(search: {search}) {{ nodes {{ id }} }} }}")[
        "nodes"
    ]
    assert [ids(project["conversations"]["nodes"]) for project in projects] == [[chat["id"]], []]


def test_blank_search_text_is_no_filter(ada):
    chat = ada.create()
    for search in (None, "", " \n\u3000", '""', '" "'):
        edges = ada.get("conversations", MATCH, filter={"search": search})["edges"]
        assert edges == [{"node": {"id": chat["id"]}, "match": None}]


def test_the_match_is_in_the_newest_matching_message_or_else_the_title(ada):
    chat = ada.create("Needle one", "a" * 70 + "NEEDLE" + "b" * 70, "hay", title="A needle and thread")

    def match(search):
        [edge] = ada.get("conversations", MATCH, filter={"search": search})["edges"]
        return edge["match"]

    hit = {"id": ada.messages(chat)[1]["id"]}
    assert match("needle") == {"before": "a" * 60, "text": "NEEDLE", "after": "b" * 60, "message": hit}
    assert match("thread needle") == {
        "before": "A ",
        "text": "needle",
        "after": " and thread",
        "message": None,
    }


def test_the_match_is_as_stored_where_folding_changes_lengths(ada):
    for search, *pieces in [
        ("strasse", "Große ﬁne ", "Straße", " ß"),
        ("weg", "ß" * 50 + " ", "Weg", "."),
        ("tras", "S", "traß", "e"),
        ("inal", "the ", "ﬁnal", " cut"),
        ("cafe", "e\u0301" * 20 + " ", "Cafe\u0301", " au lait"),
        ("ガ", "ｱｲ", "ｶﾞ", "ｲﾄﾞ"),
        ("국", *(unicodedata.normalize("NFD", each) for each in "한국어")),
        ("الله", "😀 ", "ﷺ", " 😀"),
        ("doesn't", "Æ ", "doesn’t", " æ"),
        ("مدرسة", "فِي ", "مَدْرَسَةٌ", " هُنَا"),
        ("lodz", "œ\u200b ", "Łó\u00addź", "!"),
        ('"net price"', "net, ß **", "Net** \n_price", "_."),
    ]:
        ada.create("".join(pieces))
        match = ada.get("conversations", MATCH, filter={"search": search})["edges"][0]["match"]
        assert [match["before"], match["text"], match["after"]] == pieces


def test_a_conversation_opens_at_its_hit_and_pages_both_ways_from_there(ada):
    chat = ada.create(*("needle" if number == 20 else str(number) for number in range(100)))
    [edge] = ada.get("conversations", MATCH, filter={"search": "needle"})["edges"]
    page = ada.message_page(chat, around=edge["match"]["message"]["id"], first=3)
    earlier = ada.message_page(chat, last=1, before=page["pageInfo"]["startCursor"])
    later = ada.message_page(chat, first=1, after=page["pageInfo"]["endCursor"])
    texts = [message["text"] for each in (earlier, page, later) for message in each["nodes"]]
    assert texts == ["18", "19", "needle", "21", "22"]
