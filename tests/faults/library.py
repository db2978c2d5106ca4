"""Documents that are replaced and deleted while people ask, and what every question must have seen."""

import re
import time
from collections import defaultdict

import aiohttp

from tests.faults.people import ALLOW, Tab

WORKSPACE = "library"
CREATE = """mutation($key: String!, $permission: String) {
  collectionCreate(input: {key: $key, name: $key, permission: $permission}) { userErrors { code } }
}"""
SUBJECT = "lantern moorings"
# These are only ever replaced. Each has two passages, so that with the draft all fit in one prompt.
_STEADY = ("north", "south", "east")
_EDITION = re.compile(r"(\w+)-edition-(\d+)")


def content_of(path, edition):
    section = f"# A question about {SUBJECT}\n\n{path}-edition-{edition} {'and so on ' * 30}\n\n"
    return section * 2


class Librarian(Tab):
    async def prepare(self):
        await self.send("settings", ALLOW, all=10**9, each=10**9)
        for key, permission in (("manual", None), ("secrets", "secrets:read")):
            await self.send("collection", CREATE, key=key, permission=permission)
        for path in ("secret", *_STEADY):
            await self._change("PUT", path)

    async def act(self):
        path = self._random.choice([*_STEADY, "draft", "draft", "secret"])
        await self._change("DELETE" if path == "draft" and self._random.random() < 0.5 else "PUT", path)

    async def _change(self, method, path):
        journal = self._journal
        journal.operations.update([f"document {method.lower()}"])
        body = content_of(path, next(journal.numbers)) if method == "PUT" else None
        route = f"/collections/{'secrets' if path == 'secret' else 'manual'}/documents/{path}"
        async for url in self._attempts("document"):
            try:
                url = url.replace("/graphql", route)
                async with self._http.request(method, url, data=body, headers=self._headers) as response:
                    assert response.status in (200, 201, 204, 404, 429, 503), await response.text()
                    if response.status not in (429, 503):
                        journal.documents[path] = body
                        return
            except TimeoutError:
                journal.abandoned.add(path)
            except aiohttp.ClientError:
                pass
            journal.retries += 1


class Reader(Tab):
    async def act(self):
        await self.ask_and_wait()

    def _question(self):
        question = f"question about {SUBJECT} {next(self._journal.numbers)}"
        self._journal.asked_at[question] = time.monotonic()
        return {"question": question, "idempotencyKey": question}


def violations(sql, journal, prompts):
    for prompt in prompts:
        editions = defaultdict(set)
        for path, edition in _EDITION.findall(prompt):
            editions[path].add(edition)
        if "secret" in editions:
            yield "a question saw a document that its asker may not read"
        for path in {*_STEADY, *editions}:
            if len(editions[path]) != 1:
                yield f"a question saw {len(editions[path])} versions of {path}"
    stored = dict(sql("SELECT path, data FROM documents JOIN file_pieces USING (workspace_id, file_id)"))
    for path, content in journal.documents.items():
        # An instance that was paused may act on an earlier request after a later one.
        if path not in journal.abandoned and stored.get(path) != (content and content.encode()):
            yield f"the document {path} is not as it was last acknowledged"
    in_no_place = "owner_id = ' ' AND review_at IS NULL AND id NOT IN (SELECT file_id FROM documents)"
    for row in sql(f"SELECT name FROM files WHERE {in_no_place}"):
        yield f"an old version of {row.name} is left, and will never be purged"
    vectors = defaultdict(set)
    for file_id, digest in sql("SELECT file_id, digest FROM vectors"):
        vectors[file_id].add(digest)
    for row in sql("SELECT file_id, title, digests FROM corpus_files WHERE model <> ''"):
        if vectors[row.file_id] != set(row.digests.split()):
            yield f"{row.title} counts as embedded, and has other vectors than its passages'"
