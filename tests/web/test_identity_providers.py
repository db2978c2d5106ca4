"""The recipes of docs/sign-in.md, each with a token of its provider's shape."""

import json
import re
import subprocess
from io import StringIO
from pathlib import Path

import pytest
from dotenv import dotenv_values

from jazz.settings import PREFIX, Settings
from tests.support.process import JAZZ, environment
from tests.web.issuer import CLAIMS, GENERATORS, Key

PAGE = (Path(__file__).parents[2] / "docs" / "sign-in.md").read_text()
RECIPES = {
    name: (dotenv_values(stream=StringIO(settings)), json.loads(claims))
    for name, settings, claims in re.findall(
        r"^## ([\w ]+)\n[^#]*?```sh\n(JAZZ.*?)```\s*```json\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE
    )
}
CALLERS = {
    "Auth0": ("org_acme", "auth0|42"),
    "Entra ID": ("TENANT_2", "OBJECT_ID"),
    "Okta": ("acme", "00u42"),
    "Keycloak": ("acme", "USER_ID"),
    "Cognito": ("acme", "USER_ID"),
    "Clerk": ("org_acme", "user_42"),
    "Supabase": ("acme", "USER_ID"),
}
VIEWER = "{ viewer { workspaceId personId permissions } }"


def settings_of(name, issuer):
    settings = {variable.removeprefix(PREFIX).lower(): value for variable, value in RECIPES[name][0].items()}
    return settings | {"jwks_url": f"http://127.0.0.1:{issuer.server_port}/keys"}


@pytest.fixture
def follow(issuer, start_server, sqlite_file_url):
    """`follow(recipe)` gives a function from changes in the claims to the server's response."""

    def follow(name, **changes):
        server = start_server(sqlite_file_url, jwt_secret=None, **settings_of(name, issuer) | changes)
        return lambda **claims: server.client_with(issuer.keys[0].token(RECIPES[name][1] | claims)).post(
            VIEWER
        )

    return follow


def viewer(response):
    assert response.status_code == 200, response.text
    return response.json()["data"]["viewer"]


@pytest.mark.parametrize("name", CALLERS)
def test_a_recipe_signs_in_its_providers_token_and_no_other_audience_or_issuer(follow, name):
    send = follow(name)

    signed_in = viewer(send())

    assert (signed_in["workspaceId"], signed_in["personId"]) == CALLERS[name]
    assert {"ai:use", "workspace:admin"} <= set(signed_in["permissions"])
    audience = RECIPES[name][0].get("JAZZ_JWT_AUDIENCE_CLAIM", "aud")
    for wrong in ({audience: "another"}, {audience: None}, {"iss": "https://elsewhere.example"}):
        assert send(**wrong).status_code == 401, wrong


def test_a_tenant_signs_in_only_if_listed_and_only_with_its_own_issuer(follow):
    send = follow("Entra ID")

    def issued(by, to):
        return send(iss=f"https://login.microsoftonline.com/{by}/v2.0", tid=to).status_code

    assert issued("TENANT_1", "TENANT_1") == 200
    assert issued("TENANT_1", "TENANT_2") == issued("TENANT_3", "TENANT_3") == 401
    assert issued("{workspace}", "TENANT_1") == 401


def test_clerks_recipe_refuses_an_organization_that_a_user_made_and_an_unfinished_sign_in(follow):
    send = follow("Clerk")

    assert send(sts="active").status_code == 200
    assert send(sts="pending").status_code == send(o={"id": "org_mine", "rol": "admin"}).status_code == 401


def test_a_cognito_pool_is_known_under_both_of_its_issuers_and_no_other_pool_is(follow):
    send = follow("Cognito")

    for host in ("cognito-idp", "issuer-cognito-idp"):
        assert send(iss=f"https://{host}.eu-west-1.amazonaws.com/POOL_ID").status_code == 200
        assert send(iss=f"https://{host}.eu-west-1.amazonaws.com/ANOTHER").status_code == 401


def test_a_map_of_one_names_a_workspace_and_two_are_refused_by_name(follow):
    send = follow("Keycloak")

    assert viewer(send(organization={"beta": {"id": "7"}}))["workspaceId"] == "beta"
    refused = send(organization=["acme", "beta"])
    assert refused.status_code == 401
    assert "`organization` claim must name one workspace, not 2" in refused.text


def test_a_literal_name_with_dots_comes_before_a_path(follow):
    name = "https://example.com/org"
    send = follow("Auth0", jwt_workspace_claim=name)

    assert (
        viewer(send(**{name: "literal", "https://example": {"com/org": "path"}}))["workspaceId"] == "literal"
    )


def test_a_token_without_the_scope_claim_has_the_defaults_and_is_logged_once(follow, caplog):
    send = follow("Cognito")

    for person in ("ada", "bo"):
        assert viewer(send(sub=person, **{"cognito:groups": None}))["permissions"] == ["ai:use"]
    assert caplog.text.count("JAZZ_JWT_SCOPE_CLAIM") == 1


@pytest.mark.parametrize("algorithm", GENERATORS)
def test_each_algorithm_signs_in(follow, issuer, algorithm):
    issuer.keys[:] = [Key("only", algorithm)]

    assert viewer(follow("Okta")())["personId"] == "00u42"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"default_permissions": "ai:use, workspace:admin"}, "administrator"),
        ({"default_permissions": "platform:admin"}, "administrator"),
        ({"default_permissions": "knowledge:manage"}, "administrator"),
        ({"jwt_issuer": "https://id.example/{workspace}"}, "JAZZ_JWT_WORKSPACES"),
        ({"jwt_workspace": "acme", "jwt_workspace_claim": "org"}, "JAZZ_JWT_WORKSPACE_CLAIM"),
        ({"jwt_audience_claim": "azp"}, "JAZZ_JWT_AUDIENCE too"),
        ({"role_permissions": "admins=workspace:admin"}, "JSON"),
    ],
)
def test_settings_that_would_let_too_many_in_or_are_unclear_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Settings(**settings)


@pytest.mark.slow
def test_token_check_says_who_a_token_is_or_why_not(issuer, tmp_path):
    def check(claims):
        variables = environment(tmp_path, settings_of("Clerk", issuer), None)
        token = f"Bearer {issuer.keys[0].token(claims)}\n"
        return subprocess.run(
            [*JAZZ, "token", "check"],
            input=token,
            env=variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )

    good, bad = check(RECIPES["Clerk"][1]), check(CLAIMS | {"azp": "elsewhere"})

    assert good.returncode == 0
    assert good.stdout.split()[:4] == ["Workspace:", "org_acme", "Person:", "user_42"]
    assert bad.returncode != 0
    assert 'Its `azp` is "elsewhere"' in bad.stderr
