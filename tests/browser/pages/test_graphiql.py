"""GraphiQL in real Chromium. The CDN's files are served from the same packages, installed by npm."""

import re

import pytest
from playwright.sync_api import expect

from jazz.web.graphiql import CDN
from tests.support.node import NODE_MODULES, needs_npm_packages
from tests.support.provider import Gate, Script

pytestmark = needs_npm_packages


class GraphiQL:
    def __init__(self, page):
        self.page = page
        self.result = page.get_by_label("Result Window")

    def run(self, tab, operation=None):
        self.page.get_by_role("tab").nth(tab).click()
        # GraphiQL learns a tab's operations on a 100 ms timer, and a page's timers fire in order.
        self.page.evaluate("new Promise((done) => setTimeout(done, 150))")
        self.page.get_by_role("button", name="Execute query").click()
        if operation:
            self.page.get_by_role("menuitem", name=operation).click()

    def shows(self, text):
        expect(self.result).to_contain_text(text)
        expect(self.result).not_to_contain_text('"errors"')


def serve_from_npm(route):
    package, file = re.fullmatch(rf"{CDN}/([\w-]+)@[\d.]+/(.+)", route.request.url).groups()
    route.fulfill(path=NODE_MODULES / package / file, headers={"Access-Control-Allow-Origin": "*"})


@pytest.fixture
def open_graphiql(context):
    context.route(f"{CDN}/**", serve_from_npm)

    def open_page(server):
        page = context.new_page()
        page.goto(f"{server.url}/graphql")
        return GraphiQL(page)

    return open_page


def test_every_example_runs_as_it_stands_in_the_demo(open_graphiql, start_server, sqlite_file_url, provider):
    gate = Gate()
    provider.queue(Script(chunks=["The Weekly Riff."]), Script(chunks=["First tip.", gate, " Last tip."]))
    graphiql = open_graphiql(start_server(sqlite_file_url, demo=True, graphiql=False))
    expect(graphiql.page.get_by_role("tab")).to_contain_text(
        ["List", "Search", "Ask", "StartReply", "ScopedHistory"]
    )
    expect(graphiql.page.get_by_label("Token")).to_be_hidden()

    graphiql.run(0)
    graphiql.shows("conversationCount")
    graphiql.run(1)
    graphiql.shows('"before"')
    graphiql.run(2)
    graphiql.shows("The Weekly Riff.")
    graphiql.run(3, "WatchReply")
    graphiql.shows("<p>First tip.</p>")
    gate.release()
    graphiql.shows('"text": "First tip. Last tip."')
    graphiql.run(4)
    graphiql.shows('"reused": false')
    graphiql.run(4)
    graphiql.shows('"reused": true')


def test_a_pasted_token_signs_in_queries_and_subscriptions_and_is_not_stored(open_graphiql, sqlite_server):
    graphiql, token = open_graphiql(sqlite_server), sqlite_server.token()
    expect(graphiql.result).to_contain_text("Sign in")

    graphiql.page.get_by_label("Token").fill(f" Bearer {token} ")
    graphiql.run(3, "StartReply")

    graphiql.shows('"text": "Hello there."')
    assert token not in graphiql.page.evaluate(
        "JSON.stringify([localStorage, sessionStorage, location.href])"
    )


def test_a_setting_turns_the_page_off(start_server, sqlite_file_url):
    server = start_server(sqlite_file_url, graphiql=False)

    assert server.http.get("/graphql", headers={"Accept": "text/html"}).status_code == 401
