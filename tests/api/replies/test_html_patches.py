"""`htmlPatches`, put together, are the stored answer's `html`."""

import random

import pytest

from tests.api.replies.asking import start
from tests.support.provider import Gate, Script

PATCHES = """subscription($id: ID!, $after: String) {
  replyEvents(id: $id, after: $after) {
    cursor delta htmlPatches { index keep append } reply { messages { html } }
  }
}"""
BLOCKS = [
    *("See [the note][1] 🎷.", "[1]: https://example.com", "- a\n\n- b", "```py\nx = '<'\n\ny\n```"),
    *("$$\nx^2\n$$", "a | b\n-|-\n1 | 2", "Plain prose.\n\nAnd more.", "1. one\n" * 100),
]


def patched(events):
    html = {}
    for patch in (patch for event in events for patch in event["htmlPatches"]):
        html[patch["index"]] = html.get(patch["index"], "")[: patch["keep"]] + patch["append"]
    return html


@pytest.mark.slow
def test_patches_add_up_to_the_stored_html_from_any_cursor(sqlite_server, provider):
    api, chance = sqlite_server.client(), random.Random(1)
    text = "\n\n".join(chance.sample(BLOCKS * 2, 16))
    cuts = sorted(chance.sample(range(1, len(text)), 5))
    pieces = [text[first:stop] for first, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    gates = [Gate() for _ in pieces]
    provider.queue(
        Script([each for pair in zip(pieces, gates, strict=True) for each in pair], reasoning=["Hm"])
    )
    reply, events = start(api), []

    with api.sse(PATCHES, id=reply["id"]) as stream:
        for stop, gate in zip([*cuts, None], gates, strict=True):
            while "".join(event["delta"] for event in events) != "Hm" + text[:stop].strip():
                events.append(stream.event())
            gate.release()
        events += stream.events()

    whole = {1: events[-1]["reply"]["messages"][1]["html"]}
    assert whole[1].count('href="https://example.com"') == 2
    assert patched(events) == whole
    for seen in range(1, len(events)):
        with api.sse(PATCHES, id=reply["id"], after=events[seen - 1]["cursor"]) as stream:
            assert patched(events[:seen] + stream.events()) == whole


@pytest.mark.either_database
def test_only_what_changed_is_sent(api, provider, transport):
    provider.queue(Script(["Yes.\n\nIt is", first := Gate(), " so.\n\n🎷 **Tw", second := Gate(), "o**"]))
    with api.stream(transport, PATCHES, id=start(api)["id"]) as stream:
        events = [stream.event(), stream.event()]
        for gate in (first, second):
            gate.release()
            events.append(stream.event())
        events += stream.events()

    assert [(patch["keep"], patch["append"]) for event in events for patch in event["htmlPatches"]] == [
        (0, "<p>Yes.</p>\n<p>It is</p>\n"),
        (20, " so.</p>\n<p>🎷 **Tw</p>\n"),
        (34, "<strong>Two</strong></p>\n"),
    ]
