"""How the end of a worker's process is told apart from a server that cannot run."""

import asyncio
from contextlib import closing

import pytest

from jazz.runtime.workers import WorkerEnded, Workers

WORKER = """
import os
from jazz.runtime.child import serve
from jazz.runtime.template import fork_for_each_use

fork_for_each_use()
serve(lambda status: os._exit(status) if status else ["done"], megabytes=500, cpu_seconds=5, seconds=20)
"""


@pytest.mark.slow
def test_a_library_that_exits_with_any_status_costs_only_its_question(tmp_path):
    (tmp_path / "exiting.py").write_text(WORKER)

    async def ask():
        variables = {"PYTHONPATH": str(tmp_path)}
        with closing(Workers("exiting", 1, single_use=True, forks=True, variables=variables)) as workers:
            for status in (1, 127, 128, 255):
                with pytest.raises(WorkerEnded) as ended:
                    await workers.ask(None, [status])
                assert ended.value.outage is None
            assert await workers.ask(None, [0]) == ["done"]

    asyncio.run(ask())
