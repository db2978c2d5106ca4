"""Random searches of a random history give what a plain reading of the rules gives."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache
from random import Random

import pytest

from tests.api.governance.backstage import finish_indexing
from tests.api.history import plain_search
from tests.api.history.person import scope
from tests.api.history.statements import statements_for
from tests.support.provider import Script

SEED = 20260314
ALPHABETS = [
    "abcdeABCDE",
    "abcdefghijklmnopqrstuvwxyz0123456789",
    "aeéÉèñÑçsßẞﬁﬀİıiIøł\u0301\u0308",
    "αβσςΣάΆΐᾳωΩ",
    "абвеёЕЁийЙ",
    "ＡＢＣａｂｃ１２①½",
    "かがはばぱカガｶﾞﾊﾟー\u3099",
    "東京都大学北日本語、。",
    "하한할국구어ᄒ\u1161\u11ab",
    "سلامَّﷺשלוםָ",
    "कखिीु़्กาำ่้",
    "ᏣᎳᎩꮳꮃꭹაბᲐ𐐀𐐨",
    "😀👍🏽👨\u200d👩❤\ufe0f🇫🇷",
    "ab%_*\\'\"“”-+:.,()&|!<>^[]{}\u00ad\u2028\u00a0\x01",
]
SEPARATORS = [" "] * 8 + ["", ", ", "\n", "-", "  ", "\u3000", "** ", " `", "*", "’", "—", " \n\t"]
DISGUISES = [str, str, str.upper, str.lower, plain_search.comparable, lambda text: text.replace("*", "")] + [
    lambda text, form=form: unicodedata.normalize(form, text) for form in ("NFD", "NFKC")
]
EDGES = "edges { node { id } match { before text after message { text } } }"
comparable = cache(plain_search.comparable)

pytestmark = pytest.mark.slow


@dataclass
class Chat:
    owner: object
    texts: list
    seen: dict

    @property
    def id(self):
        return self.seen["id"]

    def selected(self, person, where):
        seen = self.seen
        project = seen["project"] and seen["project"]["id"]
        facts = {
            "projectId": project,
            "unfiled": not project,
            "scoped": bool(seen["scope"]),
            "archived": bool(seen["archivedAt"]),
            "pinned": seen["pinned"] and self.owner is person,
        }
        shown = where.get("projectId") and not facts["archived"] and not facts["scoped"]
        wanted = {"archived": False, **where}
        return (self.owner is person or shown) and all(
            value is None or facts[name] == value for name, value in wanted.items()
        )

    def hit(self, terms):
        """The newest matching text, and whether it is a message."""
        places = [*((text, True) for text in reversed(self.texts)), (self.seen["title"], False)]
        return next(
            (
                place
                for place in places
                if all(plain_search.has(term, comparable(place[0])) for term in terms)
            ),
            None,
        )


class History:
    def __init__(self, server, ada, grace):
        self.server, self.people, self.random = server, [ada, ada, ada, grace], Random(SEED)
        self.words = [self.word() for _ in range(500)]
        self.project = ada.create_project(shared=True)["id"]
        self.chats, self.ever_stored, self.paths = [], [], Counter()

    def word(self):
        letters = "".join(self.random.choices(ALPHABETS, k=self.random.choice([1, 1, 1, 2])))
        return "".join(self.random.choices(letters, k=self.random.choice([1, 2, 3, 5, 6, 7, 9, 13, 30])))

    def text(self, most_words=12):
        # A few words are in most conversations, and most are in few.
        words = [
            self.words[int(500 * self.random.random() ** 3)]
            for _ in range(self.random.randint(1, most_words))
        ]
        text = "".join(word + self.random.choice(SEPARATORS) for word in words) + "."
        self.ever_stored.append(text)
        return text

    def add(self):
        owner, chance = self.random.choice(self.people), self.random.random
        texts = [self.text() for _ in range(self.random.randint(0, 4))]
        seen = owner.create(
            *texts,
            title=self.text(3) if chance() < 0.5 else None,
            projectId=self.project if chance() < 0.5 else None,
            scope=scope(subjectId=str(chance())) if chance() < 0.1 else None,
        )
        if chance() < 0.25:
            seen = owner.change(self.random.choice(["conversationArchive", "conversationPin"]), seen)
        self.chats.append(Chat(owner, texts, seen))

    def rework(self, chat):
        match self.random.choice(["rename", "append", "fork", "delete"]):
            case "rename":
                chat.seen = chat.owner.change("conversationRename", chat.seen, title=self.text(3))
            case "append":
                chat.texts.append(self.text())
                chat.seen = chat.owner.append(chat.seen, chat.texts[-1])["conversation"]
            case "fork" if chat.texts:
                fork = chat.owner.fork(chat.owner.messages(chat.seen)[0])
                self.chats.append(Chat(chat.owner, chat.texts[:1], fork))
            case _:
                chat.owner.do("conversationDelete", id=chat.id)
                self.chats.remove(chat)

    def piece_of(self, text):
        start = self.random.randrange(len(text))
        piece = self.random.choice(DISGUISES)(
            text[start : start + self.random.choice([1, 2, 3, 4, 6, 8, 14])]
        )
        return self.random.choice(["{}", "{}", '"{}"', "“{}”"]).format(piece)

    def check_a_random_search(self):
        source, other = self.random.choices(self.ever_stored, k=2)
        sources = self.random.choice([[source], [source], [source] * 2, [source] * 3, [source, other]])
        where = self.random.choice(
            [{}, {}, {"archived": None}, {"archived": True}, {"unfiled": True}, {"scoped": False}]
            + [{"projectId": self.project, **more} for more in ({}, {"archived": None}, {"pinned": False})]
        )
        self.check(" ".join(map(self.piece_of, sources))[:200], where, self.random.choice(self.people))

    def check(self, search, where, person):
        terms = plain_search.terms_of(search)
        newest_first = sorted(self.chats, key=lambda chat: chat.seen["updatedAt"], reverse=True)
        expected = [chat for chat in newest_first if chat.selected(person, where) and chat.hit(terms)]
        size = max(self.random.choice([1, 3, 30]), len(expected) // 3)
        with statements_for(self.server, person) as statements:
            pages = list(person.pages("conversations", EDGES, size, filter={"search": search, **where}))
        edges = [edge for page in pages for edge in page["edges"]]
        assert [edge["node"]["id"] for edge in edges] == [chat.id for chat in expected], (search, where)
        for edge, chat in zip(edges if terms else [], expected, strict=bool(terms)):
            (stored, is_message), match = chat.hit(terms), edge["match"]
            assert match["message"] == ({"text": stored} if is_message else None), search
            plain_search.check_match(stored, terms, match["before"], match["text"], match["after"])
        used_index = any("index_query" in parameters for parameters in statements)
        self.paths["index" if used_index else "scan", bool(expected)] += 1
        return len(expected)


def test_search_gives_exactly_what_the_rules_say_before_and_after_changes(server, ada, grace):
    history = History(server, ada, grace)
    for _ in range(70):
        history.add()
    for _ in range(60):
        history.check_a_random_search()
    for chat in history.random.sample(history.chats, 35):
        history.rework(chat)
    for _ in range(60):
        history.check_a_random_search()
    assert min(history.paths[path] for path in [("scan", True), ("index", True), ("index", False)]) >= 5


def test_the_end_of_a_very_long_text_is_found_until_it_is_deleted(server, ada, grace, provider):
    history = History(server, ada, grace)
    ideographs = [chr(code) for code in range(0x20000, 0x24000)]
    answers = [
        "".join(history.random.choices("abcdefghijklmnopqrstuvwxyz", k=39_990)),
        "".join(history.random.choices(ideographs, k=39_990)),
        "".join(history.random.choices([chr(code) for code in range(0x1200, 0x1248)], k=39_990)),
        "ﷺ" * 8_000 + "ß" * 300,
        " ".join(history.text() for _ in range(2_000)),
    ]
    for answer in answers:
        provider.queue(Script([answer + "Ñeedle"]))
        reply = ada.ask("Go on")
        texts = ["Go on", reply["text"]]
        history.chats.append(Chat(ada, texts, ada.get("conversation", id=reply["conversationId"])))
    for _ in range(12):
        history.chats.append(Chat(ada, [], ada.create(title="#")))

    finish_indexing(server)
    assert history.check("needle", {}, ada) == len(answers)
    for answer in answers:
        assert history.check(answer[-4:] + "ne", {}, ada) == 1
    assert history.check("needles", {}, ada) == 0
    ada.do("conversationsDelete", ids=[chat.id for chat in history.chats[: len(answers)]])
    del history.chats[: len(answers)]
    assert history.check("needle", {}, ada) == 0
    assert {path for path, _ in history.paths} == {"index"}
