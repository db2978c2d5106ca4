"""The real embedded embedding model. The first run downloads it."""

from tests.api.knowledge.keeping import REFUNDS, SALARIES, create, documents, texts
from tests.support.server import eventually


def test_a_question_in_other_words_finds_its_page_with_no_provider(start_server, sqlite_file_url, provider):
    api = start_server(sqlite_file_url, embedding_model="embedded").client()
    collection = create(api, pages={"refunds.md": REFUNDS, "pay.md": SALARIES})
    eventually(lambda: all(each["status"] == "READY" for each in documents(api, collection)), seconds=240)

    assert texts(api, "Buyer wants money back")[0] == REFUNDS
    assert texts(api, "How much do office workers earn?")[0] == SALARIES
    assert texts(api, "Write a haiku about autumn") == []
    assert (provider.embedded, api.one("{ workspace { usage { usedTokens } } }")["usage"]["usedTokens"]) == (
        [],
        0,
    )
