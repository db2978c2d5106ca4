"""The console as a person sees it, and history for it to show."""

import re
from itertools import cycle

from playwright.sync_api import expect

from tests.support.node import NODE_MODULES
from tests.support.provider import Gate, Script
from tests.support.server import eventually

PHONE = {"width": 360, "height": 700}
# Preloading copies the style sheets into inline elements, which the page's policy forbids.
SERIOUS_FINDINGS = """async () => (await axe.run({ resultTypes: ["violations"], preload: false })).violations
  .filter(({ impact }) => impact === "serious" || impact === "critical")
  .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`))"""


class Console:
    """Finds things by role and name, as a screen reader would."""

    def __init__(self, page, root=None):
        self.page = page
        self.root = root = root or page
        self.sidebar = root.get_by_role("navigation", name="History")
        self.title = root.get_by_role("heading", level=1)
        self.composer = root.get_by_role("textbox", name=re.compile("^Message "))
        self.search = self.sidebar.get_by_role("searchbox")
        self.messages = root.get_by_role("region", name="Messages")
        self.questions = root.get_by_role("article", name="Question").locator(".bubble")
        self.answers = root.get_by_role("article", name="Answer").locator(".markdown")
        self.listing = root.get_by_role("list", name="Conversations").get_by_role("listitem")
        self.dialog = root.locator("dialog")
        self.alert = root.get_by_role("alert")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.sidebar.get_by_role("link", name=name)

    def section(self, name):
        return self.sidebar.get_by_role("list", name=name).get_by_role("link")

    def ask(self, question):
        self.composer.fill(question)
        expect(self.button("Send")).to_be_enabled()
        self.composer.press("Enter")

    def answered(self, *texts):
        expect(self.answers).to_have_text(list(texts))
        expect(self.button("Send")).to_be_visible()

    def choose(self, item, menu="Conversation actions"):
        self.button(menu).click()
        self.root.get_by_role("menuitem", name=item).click()

    def confirm(self, action):
        self.dialog.get_by_role("button", name=action, exact=True).click()
        expect(self.dialog).to_have_count(0)


class Held:
    """Keeps the page's GraphQL requests that mention `name` from the server, until `release`."""

    def __init__(self, page, name):
        self._page = page
        self._name = name
        self._routes = []
        page.route("**/graphql", self._handle)

    def _handle(self, route):
        if self._name and self._name in route.request.post_data:
            self._routes.append(route)
        else:
            route.fallback()

    def wait(self):
        eventually(lambda: self._page.evaluate("true") and self._routes)  # Handlers run only during a call.

    def release(self):
        """Waits for one, lets all go, and says how many there were."""
        self.wait()
        self._name = None
        for route in self._routes:
            route.fallback()
        return len(self._routes)


def serious_findings(page):
    """What axe-core finds wrong with the page's accessibility."""
    if not page.evaluate("'axe' in window"):
        page.evaluate((NODE_MODULES / "axe-core/axe.min.js").read_text())
    return page.evaluate(SERIOUS_FINDINGS)


def choose_files(console, button, files):
    with console.page.expect_file_chooser() as chooser:
        console.button(button).click()
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])


def halting(provider, first="Half", rest=" and the rest."):
    """Makes the next answer wait after `first`, until the gate is released."""
    gate = Gate()
    provider.queue(Script([first, gate, rest]))
    return gate


def turns(*texts):
    return [{"role": role, "text": text} for role, text in zip(cycle(["USER", "ASSISTANT"]), texts)]


def add_conversation(api, title, *texts, **fields):
    created = api.mutate(
        """mutation ($input: ConversationCreateInput!) {
          conversationCreate(input: $input) { conversation { id } userErrors { message } } }""",
        input={"title": title, "messages": turns(*(texts or ["A question.", "An answer."])), **fields},
    )
    return created["conversation"]["id"]


def append(api, conversation_id, *texts):
    api.mutate(
        """mutation ($id: ID!, $messages: [MessageInput!]!) {
          messagesAppend(conversationId: $id, messages: $messages) { userErrors { message } } }""",
        id=conversation_id,
        messages=turns(*texts),
    )


def add_project(api, name, **fields):
    created = api.mutate(
        """mutation ($input: ProjectCreateInput!) {
          projectCreate(input: $input) { project { id } userErrors { message } } }""",
        input={"name": name, **fields},
    )
    return created["project"]["id"]


def update_workspace(api, **fields):
    api.mutate(
        """mutation ($input: WorkspaceUpdateInput!) {
          workspaceUpdate(input: $input) { userErrors { message } } }""",
        input=fields,
    )


def generate(api, question="Hello?"):
    asked = api.mutate(
        """mutation ($question: String!) {
          replyGenerate(input: {question: $question}) {
            reply { conversationId } userErrors { message } } }""",
        question=question,
    )
    return asked["reply"]["conversationId"]


def titles(api, **filter):
    query = "query ($filter: ConversationFilter) { conversations(filter: $filter) { nodes { title } } }"
    return sorted(node["title"] for node in api.one(query, filter=filter)["nodes"])
