"""`jazz token`."""

from datetime import timedelta
from typing import Annotated

import typer

from domain.callers import MAX_IDENTITY_LENGTH, Permission
from jazz.cli.common import fail, read_settings, warn

_PERMISSIONS = ", ".join(Permission)


def token(
    workspace: Annotated[str, typer.Option(help="The workspace's id.")],
    person: Annotated[str, typer.Option(help="The person's id.")],
    scope: Annotated[
        list[str] | None,
        typer.Option(
            help=f"Permissions: {_PERMISSIONS}. Repeat it, or separate them.", show_default="ai:use"
        ),
    ] = None,
    hours: Annotated[int, typer.Option(min=1, max=24 * 366, help="How long the token lasts.")] = 12,
) -> None:
    """Print a bearer token, signed with JAZZ_JWT_SECRET."""
    from jazz.web.auth import issue_token

    settings = read_settings()
    if not settings.jwt_secret:
        fail("Set JAZZ_JWT_SECRET, which signs the token, to the server's own value.")
    for option, identity in (("--workspace", workspace), ("--person", person)):
        if not identity.strip() or len(identity) > MAX_IDENTITY_LENGTH:
            fail(f"{option} must be 1 to {MAX_IDENTITY_LENGTH} characters.")
    permissions = " ".join(scope or [Permission.USE_AI]).replace(",", " ").split()
    for unknown in sorted(set(permissions) - set(Permission)):
        warn(f"{unknown} means nothing to Jazz, whose permissions are {_PERMISSIONS}.")
    print(issue_token(settings, workspace, person, permissions, timedelta(hours=hours)))
