"""Uploads that faults cut short, and what must hold of the files afterwards."""

import io
from collections import defaultdict

import aiohttp

from tests.faults.people import Tab

DELETE = "mutation($id: ID!) { fileDelete(id: $id) { userErrors { code } } }"


def content_of(name):
    """Every fifth is large enough to be stored in several transactions."""
    line = f"A line of {name}, which says little.\n".encode()
    return line * (40_000 if int(name.split()[-1]) % 5 == 0 else 100)


class Uploader(Tab):
    async def act(self):
        name = f"file {len(self._journal.uploaded)}"
        self._journal.operations.update(["upload"])
        self._journal.uploaded[file_id := await self._upload(name)] = name
        if len(self._journal.uploaded) % 2 == 0:
            await self.send("file delete", DELETE, id=file_id)
            self._journal.deleted.add(file_id)

    async def _upload(self, name):
        async for url in self._attempts("upload"):
            try:
                body = io.BytesIO(content_of(name))
                options = {"params": {"name": name}, "data": body, "headers": self._headers}
                async with self._http.post(url.replace("/graphql", "/files"), **options) as response:
                    assert response.status in (201, 429, 503), await response.text()
                    if response.status == 201:
                        return (await response.json())["id"]
            except (TimeoutError, aiohttp.ClientError):
                pass
            self._journal.retries += 1
        raise AssertionError("unreachable")


def violations(sql, journal):
    """An upload whose answer was lost may be there too, but then it is whole."""
    visible = {row.id: row for row in sql("SELECT * FROM files WHERE ready AND owner_id <> ' '")}
    passages = dict(sql("SELECT file_id, count(*) FROM passages GROUP BY 1"))
    stored = defaultdict(bytes)
    for row in sql("SELECT file_id, data FROM file_pieces ORDER BY file_id, number"):
        stored[row.file_id] += row.data
    for file_id, name in journal.uploaded.items():
        if (file_id in visible) == (file_id in journal.deleted):
            yield f"{name} is {'there after its delete' if file_id in visible else 'lost'}"
    for file_id, file in visible.items():
        if stored[file_id] != content_of(file.name):
            yield f"{file.name} has other bytes than were sent"
        if passages.get(file_id) != file.passage_count:
            yield f"{file.name} lacks passages, or its index"
    for row in sql("SELECT name FROM files WHERE NOT ready AND review_at IS NULL"):
        yield f"half of {row.name} is left, and will never be purged"
