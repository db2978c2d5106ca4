"""`jazz erase`."""

import asyncio
from typing import Annotated

import typer

from domain.records.callers import OPERATOR, Caller
from domain.use_cases.governance import mentions
from domain.use_cases.governance.mentions import Mentions
from jazz.cli.common import Demo, Workspace, existing_store, read_settings, require_known_workspace
from jazz.terminal import printable


def erase(
    workspace: Workspace,
    mentioning: Annotated[
        list[str], typer.Option(metavar="TEXT", help="Whole words, in order. Repeat it for other spellings.")
    ],
    confirm: Annotated[bool, typer.Option("--confirm", help="Delete them. This cannot be undone.")] = False,
    demo: Demo = False,
) -> None:
    """Count the conversations and files that mention someone, and with --confirm delete them."""
    words = Mentions(mentioning)
    with existing_store(read_settings(demo=demo)) as store:
        require_known_workspace(store, Caller(workspace, OPERATOR))
        surveyed = asyncio.run(mentions.survey(store, workspace, words))
        holdings = {owner: each for owner, each in surveyed.items() if each.conversations or each.files}
        for owner, each in holdings.items():
            print(f"{printable(owner)}: conversations {len(each.conversations):,}, files {len(each.files):,}")
        for place in (place for each in surveyed.values() for place in each.kept):
            print(f"Also there, and never deleted by this command: {printable(place)}")
        if confirm:
            asyncio.run(mentions.erase(store, workspace, holdings))
    outcome = "Deleted." if confirm else "Nothing was deleted. Add --confirm to delete these."
    print(outcome if holdings else "No conversation or file holds those words.")
