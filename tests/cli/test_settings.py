import os
import re
from pathlib import Path
from unittest import mock

import pytest
from sqlalchemy import make_url

from jazz.setting_types import sqlite_url
from jazz.settings import Settings, SettingsError, load_settings, unknown_variables, variable_name

ROOT = Path(__file__).parents[2]
CLEAN = "JAZZ_ORGANIZATION_NAME=École Nord\nJAZZ_REPLIES_PER_MINUTE=7\nJAZZ_GRAPHIQL=false\n"


@pytest.fixture
def load(tmp_path):
    def load(content, encoding="utf-8"):
        (tmp_path / ".env").write_bytes(content.encode(encoding))
        return load_settings(tmp_path / ".env")

    with mock.patch.dict(os.environ):
        yield load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("JAZZ", "export JAZZ"),
        CLEAN.replace("=", '="').replace("\n", '"\n'),
        CLEAN.replace("=", " = ").replace("\n", "  # why\n\n"),
        CLEAN.replace("false", "No") + "JAZZ_MAX_OUTPUT_TOKENS=\nJAZZ_JWT_SECRET=' '",
    ],
)
def test_an_env_file_means_the_same_however_it_was_saved(load, content):
    expected = Settings(organization_name="École Nord", replies_per_minute=7, graphiql=False)
    assert load(content).model_dump() == expected.model_dump()


def test_a_comment_after_a_blank_value_is_not_taken_for_the_value(load):
    assert load("JAZZ_JWT_SECRET= # make one with openssl rand -hex 32, and paste it\n").jwt_secret is None


def test_the_environment_wins_over_the_file_unless_it_is_blank(load):
    os.environ.update(JAZZ_REPLIES_PER_MINUTE="9", JAZZ_ORGANIZATION_NAME="")
    settings = load(CLEAN)
    assert (settings.replies_per_minute, settings.organization_name) == (9, "École Nord")


def test_a_providers_own_key_in_the_file_reaches_the_environment(load):
    load("SOME_PROVIDER_API_KEY=k-1\n")
    assert os.environ["SOME_PROVIDER_API_KEY"] == "k-1"


@pytest.mark.parametrize(
    "origins",
    [
        "https://a.example,http://localhost:5173",
        "https://A.example:443/, http://localhost:5173/,",
        "https://a.example http://localhost:5173",
        '["https://a.example", "http://localhost:5173"]',
    ],
)
def test_origins_become_what_a_browser_sends(load, origins):
    assert load(f"JAZZ_CORS_ORIGINS={origins}").cors_origins == ["https://a.example", "http://localhost:5173"]


@pytest.mark.parametrize(
    "typed", ["Acme Inc, beta,", '["Acme Inc", "beta"]', "“Acme Inc”;“beta”", '"Acme Inc\nbeta"']
)
def test_a_listed_workspace_can_have_a_space(load, typed):
    assert load(f"JAZZ_JWT_WORKSPACES={typed}").jwt_workspaces == ["Acme Inc", "beta"]


def test_curly_quotes_are_no_part_of_a_permission(load):
    assert load("JAZZ_DEFAULT_PERMISSIONS=“ai:use”").default_permissions == ["ai:use"]


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+asyncpg"])
def test_postgresql_urls_work_as_hosting_providers_print_them(scheme):
    url = make_url(Settings(database_url=f"{scheme}://u:p%40/s#@db:6432/d?sslmode=require").database_url)
    assert (url.drivername, url.password, url.host, url.port) == ("postgresql+psycopg", "p@/s#", "db", 6432)
    assert url.query == {"sslmode": "require"}


def test_a_data_folder_may_have_any_name():
    path = Path("/srv/50%41 of what?/jazz.db")
    assert make_url(Settings(database_url=sqlite_url(path)).database_url).database == str(path)


@pytest.mark.parametrize(
    "line",
    [
        "JAZZ_JWT_SECRET=hunter2",
        "JAZZ_DATABASE_URL=mysql://root:hunter2@db/jazz",
        "JAZZ_DATABASE_URL=postgres://root:x@hunter2@db/jazz",
        "JAZZ_DATABASE_URL=postgres://root:hunter2/jazz",
        "JAZZ_DATABASE_URL=sqlite:///:memory:",
        "JAZZ_DATABASE_URL=sqlite:///jazz.db?mode=ro",
        "JAZZ_DATABASE_LISTEN_URL=postgres://root:hunter2@db/jazz",
        "JAZZ_MODEL_API_BASE=hunter2",
        "JAZZ_MODEL_API_BASE=http://hunter2:port/v1",
        "JAZZ_MODEL_API_KEY=“hunter2”",
        "JAZZ_MODEL_API_KEY=hunter2\u200b",
        f"JAZZ_JWT_SECRET='\"{'hunter2' * 5}\"'",  # As Docker's --env-file passes a quoted value.
        "JAZZ_JWKS_URL=https://hunter2.example/keys",
        "JAZZ_CORS_ORIGINS=*",
        "JAZZ_CORS_ORIGINS=https://a.example/hunter2",
        "JAZZ_MAX_OUTPUT_TOKENS=4,096",
        "JAZZ_DEFAULT_MONTHLY_TOKENS=500.000",
        "JAZZ_MODEL_CONTEXT_TOKENS=128.000",
        "JAZZ_JWT_WORKSPACE=acme,hunter2",
        "JAZZ_JWT_WORKSPACE=*",
        "JAZZ_JWT_WORKSPACES=[]",
        "JAZZ_REPLIES_PER_MINUTE=0",
        "JAZZ_ANSWER_SECONDS=nan",
        "JAZZ_GRAPHIQL=hunter2",
        "JAZZ_LOG_LEVEL=hunter2",
    ],
)
def test_a_wrong_setting_is_named_in_one_line_without_its_value(load, line):
    with pytest.raises(SettingsError) as refusal:
        load(line)
    message = str(refusal.value)
    assert message.startswith(line.partition("=")[0] + " ")
    assert "\n" not in message
    assert "hunter2" not in message


def test_printed_settings_show_no_secret():
    secret = "hunter2" * 5
    names = ("jwt_secret", "model_api_key", "metrics_token")
    settings = Settings(database_url=f"postgres://u:{secret}@db/d", **dict.fromkeys(names, secret))
    assert "hunter2" not in f"{settings} {settings!r}"


@pytest.mark.parametrize("line", ['JAZZ_MODEL="open', "JAZZ_MODEL: embedded", "JAZZ_MODEL"])
def test_a_line_that_cannot_be_read_is_named_by_its_number(load, line):
    with pytest.raises(SettingsError, match=r"^Line 6 of"):
        load(f"{CLEAN}\n\n{line}\n")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_file_in_another_encoding_is_refused_with_the_cure(load, encoding):
    with pytest.raises(SettingsError, match="Save it as UTF-8"):
        load(CLEAN, encoding)


def test_a_misspelt_name_is_pointed_out_but_those_that_kubernetes_sets_are_not(load):
    load("JAZZ_ORGANISATION_NAME=Acme\nJAZZ_SERVICE_HOST=jazz\nJAZZ_PORT=tcp://jazz:80\n" + CLEAN)
    assert unknown_variables() == [
        "JAZZ_ORGANISATION_NAME is not a setting, and is ignored. Did you mean JAZZ_ORGANIZATION_NAME?"
    ]


def test_the_example_file_changes_nothing_and_names_only_real_settings(load):
    example = (ROOT / ".env.example").read_text()
    assert load(example).model_fields_set == set()
    assert set(re.findall(r"JAZZ_\w+", example)) <= set(map(variable_name, Settings.model_fields))


def test_the_configuration_page_lists_every_setting_with_its_default():
    page = (ROOT / "docs" / "configuration.md").read_text()
    documented = dict(re.findall(r"^\| `(JAZZ_\w+)` \|(?: `([^`]+)` \|)?", page, re.MULTILINE))
    defaults = {
        variable_name(name): str(field.default).lower()
        if isinstance(field.default, str | int | float)
        else ""
        for name, field in Settings.model_fields.items()
    }
    assert documented == defaults
