"""People who are erased in the middle of an import and an upload, of whom nothing may be left."""

import asyncio
import json
from contextlib import suppress

import aiohttp
import sqlalchemy as sa

from jazz.storage.tables import metadata
from tests.faults.people import Tab
from tests.faults.uploads import content_of
from tests.transfer.helpers import chat

WORKSPACE = "leavers"
ERASE_PERSON = "mutation($id: String!) { personErase(personId: $id) { userErrors { code } } }"
ERASE_WORKSPACE = "mutation($id: String!) { workspaceErase(workspaceId: $id) { userErrors { code } } }"
_CONVERSATIONS = 300


class Eraser(Tab):
    """An administrator of the leavers' workspace."""

    token_for = None
    operator = None  # A tab of the platform's.

    async def act(self):
        self._journal.operations.update(["import"])
        number = next(self._journal.numbers)
        person, name = f"leaver-{number}-", f"leaver-{number}- 5"
        export = [chat(f"{person}{n}", f"note {person}", f"re: note {person}") for n in range(_CONVERSATIONS)]
        bodies = {"/import": json.dumps(export).encode(), f"/files?name={name}": content_of(name)}
        begun = {route: asyncio.Event() for route in bodies}
        async with asyncio.TaskGroup() as sending:
            for route, body in bodies.items():
                sending.create_task(self._post(person, route, body, begun[route]))
            with suppress(TimeoutError):
                async with asyncio.timeout(2):
                    for event in begun.values():
                        await event.wait()
            # A request that an instance takes up only later is new work, which may store something.
            if all(event.is_set() for event in begun.values()):
                self._journal.erased.add(person)
            await asyncio.sleep(self._random.choice([0, 0.1, 0.3, 1]))
            if self._random.random() < 0.5:
                await self.send("erase person", ERASE_PERSON, id=person)
            else:
                await self.operator.send("erase workspace", ERASE_WORKSPACE, id=WORKSPACE)

    async def _post(self, person, route, body, begun):
        async def chunks():
            begun.set()  # The instance has answered "100 Continue", so it has taken the request up.
            yield body[:100]
            await asyncio.sleep(self._random.choice([0, 0.5]))
            yield body[100:]

        url = self._random.choice(self._urls).replace("/graphql", route)
        headers = {"Authorization": f"Bearer {self.token_for(WORKSPACE, person)}"}
        with suppress(TimeoutError, aiohttp.ClientError):
            async with self._http.post(url, data=chunks(), headers=headers, expect100=True) as response:
                assert response.status in (200, 201, 409, 429, 503), await response.text()
                if response.status == 409:
                    self._journal.operations.update(["stopped by an erasure"])


def violations(sql, journal):
    """A leaver's id is also in all that they sent."""
    for table in metadata.tables.values():
        columns = ", ".join(each.name for each in table.c if not isinstance(each.type, sa.LargeBinary))
        found = sql(f"SELECT {columns} FROM {table.name} WHERE workspace_id = '{WORKSPACE}'")
        rows = repr(list(map(tuple, found)))
        yield from (
            f"{person} was erased, and is in {table.name}" for person in journal.erased if person in rows
        )
