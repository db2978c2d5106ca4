"""What a token's claims mean, by the sign-in settings. Its signature and times are checked elsewhere."""

import json
import re
from collections.abc import Iterable
from typing import Any

from domain.records.callers import MAX_IDENTITY_LENGTH, Caller, Permission
from domain.records.text import cut, is_storable, repair
from jazz.settings import WORKSPACE_PLACEHOLDER, Settings
from jazz.web.errors import Json, Unauthenticated

_ANY_WORKSPACE = "*"
_COGNITO_ISSUER = re.compile(r"^https://issuer-(cognito-idp\.[\w-]+\.amazonaws\.com/)")
_NOT_FOR_JAZZ = "The token is from another issuer, or for another audience."


class TokenRefused(Unauthenticated):
    """`hint` is for the operator alone, since it can quote the settings."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


def caller_of(claims: Json, settings: Settings) -> Caller:
    if claims.get("sts") == "pending":  # Clerk's session still needs a step, such as a second factor.
        raise TokenRefused("The token's sign-in is not finished.", "Its `sts` claim is `pending`.")
    if settings.jwt_audience is not None:
        _check_audience(claims, settings.jwt_audience_claim, settings.jwt_audience)
    workspace = settings.jwt_workspace or _identity(claims, settings.jwt_workspace_claim, "WORKSPACE")
    if issuer := _issuer_for(workspace, settings):
        _check_issuer(claims, issuer)
    if not serves(workspace, settings):
        hint = f"JAZZ_JWT_WORKSPACES does not list {json.dumps(workspace)}."
        raise TokenRefused("This server does not serve the token's workspace.", hint)
    permissions = permissions_in(claims, settings)
    if workspace != settings.platform_workspace:  # Tenants often assign their own roles.
        permissions -= {Permission.ADMINISTER_PLATFORM}
    person = _identity(claims, settings.jwt_person_claim, "PERSON")
    return Caller(workspace, person, permissions, name=_name(claims, settings.jwt_name_claim))


def claims_for(workspace: str, person: str, scopes: Iterable[str], settings: Settings) -> Json:
    claims = {
        settings.jwt_workspace_claim: workspace,
        settings.jwt_person_claim: person,
        settings.jwt_scope_claim: " ".join(scopes),
        "iss": _issuer_for(workspace, settings),
        settings.jwt_audience_claim: settings.jwt_audience,
    }
    return {name: value for name, value in claims.items() if value is not None}


def serves(workspace: str, settings: Settings) -> bool:
    listed = [settings.jwt_workspace] if settings.jwt_workspace else settings.jwt_workspaces
    return not listed or workspace in listed or _ANY_WORKSPACE in listed


def find_claim(claims: Any, name: str) -> Any:
    """By its literal name, or else as a dotted path, whose steps may have dots of their own."""
    if not isinstance(claims, dict):
        return None
    if name in claims:
        return claims[name]
    inner = (find_claim(claims[key], name[len(key) + 1 :]) for key in claims if name.startswith(f"{key}."))
    return next((value for value in inner if value is not None), None)


def _issuer_for(workspace: str, settings: Settings) -> str | None:
    return settings.jwt_issuer and settings.jwt_issuer.replace(WORKSPACE_PLACEHOLDER, workspace)


def _check_issuer(claims: Json, wanted: str) -> None:
    given = _required(claims, "iss")
    if not isinstance(given, str) or _canonical_issuer(given) != _canonical_issuer(wanted):
        hint = f"Its `iss` is {json.dumps(given)}, and JAZZ_JWT_ISSUER asks for {json.dumps(wanted)}."
        raise TokenRefused(_NOT_FOR_JAZZ, hint)


def _canonical_issuer(issuer: str) -> str:
    """A Cognito pool has two names as an issuer, and can be switched from one to the other."""
    return _COGNITO_ISSUER.sub(r"https://\1", issuer)


def _check_audience(claims: Json, name: str, wanted: str) -> None:
    given = _required(claims, name, "JAZZ_JWT_AUDIENCE_CLAIM says where the audience is. ")
    if given != wanted and not (_is_list_of_text(given) and wanted in given):
        hint = f"Its `{name}` is {json.dumps(given)}, and JAZZ_JWT_AUDIENCE is {json.dumps(wanted)}."
        raise TokenRefused(_NOT_FOR_JAZZ, hint)


def _identity(claims: Json, name: str, role: str) -> str:
    value = _required(claims, name, f"JAZZ_JWT_{role}_CLAIM names it. ")
    if isinstance(value, list | dict):
        if len(value) != 1:
            raise TokenRefused(f"The token's `{name}` claim must name one {role.lower()}, not {len(value)}.")
        [value] = value
    text = str(value) if type(value) in (str, int) else ""
    if not text.strip() or len(text) > MAX_IDENTITY_LENGTH or not is_storable(text):
        raise TokenRefused(
            f"The token's `{name}` claim must be an integer or text of 1 to {MAX_IDENTITY_LENGTH} characters."
        )
    return text


def _name(claims: Json, claim: str | None) -> str | None:
    """People often choose their own, so it is kept to one short line. A token without one still signs in."""
    name = claim and find_claim(claims, claim)
    return cut(" ".join(repair(name).split()), MAX_IDENTITY_LENGTH) if isinstance(name, str) else None


def permissions_in(claims: Json, settings: Settings) -> frozenset[str]:
    name = settings.jwt_scope_claim
    given = find_claim(claims, name)
    if isinstance(given, str):
        scopes, roles = given.split(), [given, *given.split()]  # One role's name can have spaces.
    elif given is None or _is_list_of_text(given):
        scopes = roles = given or []
    else:
        raise TokenRefused(
            f"The token's `{name}` claim must be a space-separated string or a list of strings."
        )
    by_role = (settings.role_permissions.get(role, ()) for role in roles)
    return frozenset(scopes).union(settings.default_permissions, *by_role)


def _required(claims: Json, name: str, hint: str = "") -> Any:
    if (value := find_claim(claims, name)) is None:
        raise TokenRefused(f"The token has no `{name}` claim.", f"{hint}The token has: {', '.join(claims)}.")
    return value


def _is_list_of_text(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
