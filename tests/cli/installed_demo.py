"""Uses the demo of an installed Jazz, outside the checkout: `python -m tests.cli.installed_demo PROGRAM`."""

import sys
from pathlib import Path

import httpx

from tests.support.process import JazzProcess
from tests.support.provider import Provider, Script

CONSOLE = Path(__file__).parents[2] / "jazz" / "console"
ASK = 'mutation { replyGenerate(input: {question: "Hello?"}) { reply { text } userErrors { code } } }'


def check(program):
    with (
        Provider(default=Script(chunks=["Installed."])) as provider,
        JazzProcess(program=[program], command=["demo"], **provider.settings()) as demo,
        httpx.Client(base_url=demo.url, trust_env=False, timeout=60) as client,
    ):
        samples = client.post("/graphql", json={"query": "{ conversations { nodes { title } } }"}).json()
        assert samples["data"]["conversations"]["nodes"], samples
        answer = client.post("/graphql", json={"query": ASK}).json()
        assert answer["data"]["replyGenerate"]["reply"] == {"text": "Installed."}, answer

        files = [path for path in CONSOLE.rglob("*") if path.suffix in (".html", ".js", ".css")]
        assert files
        for path in ["/", *(f"/console/{file.relative_to(CONSOLE).as_posix()}" for file in files)]:
            client.get(path, follow_redirects=True).raise_for_status()
        client.get("/graphql", headers={"Accept": "text/html"}).raise_for_status()
        assert demo.stop() == 0, demo.output
    print("The installed demo migrates, seeds, answers and serves its console.")


if __name__ == "__main__":
    check(sys.argv[1])
