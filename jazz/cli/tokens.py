"""`jazz token`, and `jazz token check`."""

import asyncio
import logging
import sys
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Annotated

import typer

from domain.records.callers import Permission
from jazz.cli.common import OptionalPerson, OptionalWorkspace, fail, read_settings, warn
from jazz.terminal import printable

_PERMISSIONS = ", ".join(Permission)

app = typer.Typer(rich_markup_mode=None, subcommand_metavar="[check]")


@app.callback(invoke_without_command=True)
def token(
    context: typer.Context,
    workspace: OptionalWorkspace = None,
    person: OptionalPerson = None,
    scope: Annotated[
        list[str] | None,
        typer.Option(
            help=f"Permissions: {_PERMISSIONS}. Repeat it, or separate them.", show_default="ai:use"
        ),
    ] = None,
    hours: Annotated[int, typer.Option(min=1, max=24 * 366, help="How long the token lasts.")] = 12,
) -> None:
    """Print a bearer token, signed with JAZZ_JWT_SECRET, or check one."""
    if context.invoked_subcommand:
        return
    if workspace is None or person is None:
        context.fail(f"Missing option '--{'person' if workspace else 'workspace'}'.")
    from jazz.web.sign_in.auth import issue_token
    from jazz.web.sign_in.claims import serves

    settings = read_settings()
    if not settings.jwt_secret:
        fail("Set JAZZ_JWT_SECRET, which signs the token, to the server's own value.")
    if not serves(workspace, settings):
        fail("JAZZ_JWT_WORKSPACE or JAZZ_JWT_WORKSPACES leaves that workspace out.")
    permissions = " ".join(scope or [Permission.USE_AI]).replace(",", " ").split()
    for unknown in sorted(set(permissions) - {*Permission, *settings.role_permissions}):
        warn(f"{unknown} means nothing to Jazz, whose permissions are {_PERMISSIONS}.")
    if Permission.ADMINISTER_PLATFORM in permissions and workspace != settings.platform_workspace:
        warn(f"{Permission.ADMINISTER_PLATFORM} counts only in the workspace of JAZZ_PLATFORM_WORKSPACE.")
    print(issue_token(settings, workspace, person, permissions, timedelta(hours=hours)))


@app.command()
def check() -> None:
    """Read a token on standard input, and print who Jazz takes it for, or why it is refused."""
    from jazz.web.sign_in.auth import TokenSignIn
    from jazz.web.sign_in.claims import TokenRefused

    settings = read_settings()
    if not (settings.jwt_secret or settings.jwks_url):
        fail("Set JAZZ_JWT_SECRET or JAZZ_JWKS_URL to the server's own value.")
    logging.getLogger("jazz.web").addHandler(_Warnings())
    if sys.stdin.isatty():
        warn("Paste the token, then press Enter and Ctrl-D.")
    try:
        session = asyncio.run(TokenSignIn(settings)(f"Bearer {_pasted_token()}"))
    except TokenRefused as refusal:
        fail(printable(f"{refusal.message} {refusal.hint}".strip()))
    caller = session.caller
    expiry = datetime.now(UTC) + timedelta(seconds=session.seconds_left())
    print(f"Workspace:   {printable(caller.workspace_id)}")
    print(f"Person:      {printable(caller.person_id)}")
    if settings.jwt_name_claim:
        print(f"Name:        {printable(caller.name or 'none')}")
    print(f"Permissions: {printable(' '.join(sorted(caller.permissions))) or 'none'}")
    print(f"Expires:     {expiry:%Y-%m-%d %H:%M} UTC")
    granted = {*settings.default_permissions, *chain.from_iterable(settings.role_permissions.values())}
    for unknown in sorted(granted - {*Permission}):
        warn(f"The settings give {printable(unknown)}, which only a tool server's `permission` can ask for.")
    if Permission.USE_AI not in caller.permissions:
        warn(f"Without {Permission.USE_AI} they get no replies. JAZZ_DEFAULT_PERMISSIONS can give it.")


def _pasted_token() -> str:
    """It may come with its header's name, in quotes, or wrapped over lines."""
    words = [word.strip("\"'") for word in sys.stdin.buffer.read().decode("utf-8-sig", "replace").split()]
    token = "".join(word for word in words if word.lower() not in ("authorization:", "bearer"))
    if not token or not token.isascii():
        fail("Give a token on standard input, as plain ASCII text: jazz token check < token.txt")
    return token


class _Warnings(logging.Handler):
    """Shows what the server would log."""

    def emit(self, record: logging.LogRecord) -> None:
        warn(printable(": ".join(filter(None, [record.getMessage(), getattr(record, "cause", None)]))))
