"""The operations that the tests of reports and insights share."""

import pytest

from tests.api.knowledge import keeping
from tests.support.client import GraphQLFailure
from tests.support.provider import Script

EXCHANGE = "question answer assistantKey model toolNames citedTitles"
RATE = """mutation($id: ID!, $rating: Rating, $comment: String, $version: Int, $share: Boolean! = false,
  $withPlatform: Boolean! = true) {
  messageFeedbackSet(
    id: $id, rating: $rating, comment: $comment, version: $version, share: $share, withPlatform: $withPlatform
  ) { message { feedback { shared } } userErrors { code field } } }"""


def answer(api, provider, question="Why?", text="Because.", **fields):
    """The ids of the answer and of its conversation."""
    provider.queue(Script([text]))
    message, conversation_id = keeping.ask(api, question, **fields)
    return message["id"], conversation_id


def rate(api, message_id, rating="DOWN", **arguments):
    return api.mutate(RATE, id=message_id, rating=rating, **arguments)["message"]["feedback"]


def share(api, provider, question="Why?", text="Because.", **arguments):
    message_id, conversation_id = answer(api, provider, question, text)
    assert rate(api, message_id, share=True, **arguments) == {"shared": True}
    return message_id, conversation_id


def preview(api, message_id):
    return api.one(f'{{ feedbackPreview(id: "{message_id}") {{ {EXCHANGE} permissions forPlatform }} }}')


def root_of(api):
    return "platform" if api.workspace == "vendor" else "workspace"


def reports(api, arguments="first: 100", *, of=None):
    """Newest first. The operator's are those `of` one workspace, since the tests share a platform."""
    page = f"nodes {{ workspaceId rating comment {EXCHANGE} }}"
    found = api.one(f"{{ {root_of(api)} {{ feedbackReports({arguments}) {{ {page} }} }} }}")[
        "feedbackReports"
    ]
    return [each for each in found["nodes"] if of in (None, each["workspaceId"])]


def questions(api, arguments="first: 100", *, of=None):
    return [each["question"] for each in reports(api, arguments, of=of)]


def code_of(action, *arguments):
    with pytest.raises(GraphQLFailure) as failure:
        action(*arguments)
    return failure.value.code
