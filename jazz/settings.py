"""Settings, from the environment or `.env`. No message here ever quotes a value: it may be a secret."""

import difflib
import io
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from domain.records.callers import Permission
from domain.records.inputs import MAX_INSTRUCTIONS_LENGTH
from jazz.setting_types import (
    SQLITE,
    Amount,
    Count,
    DatabaseUrl,
    HttpUrl,
    Key,
    Names,
    NamesByName,
    Origins,
    PostgresqlUrl,
    Seconds,
    Secret,
    Text,
    WorkspaceId,
    WorkspaceIds,
    problem_in,
    sqlite_url,
)

PREFIX = "JAZZ_"
EMBEDDED = "embedded"
WORKSPACE_PLACEHOLDER = "{workspace}"

# Kubernetes sets these in every pod beside a service that is named jazz.
_SERVICE_LINK = re.compile(r"JAZZ_(\w+_)?(SERVICE_(HOST|PORT\w*)|PORT_\d+_\w+)")


class SettingsError(Exception):
    """One line that names the wrong setting."""


def data_folder() -> Path:
    return platformdirs.user_data_path("jazz", appauthor=False)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, frozen=True, hide_input_in_errors=True)

    database_url: DatabaseUrl = Field(
        default_factory=lambda: sqlite_url(data_folder() / "jazz.db"), repr=False
    )
    database_listen_url: PostgresqlUrl | None = Field(default=None, repr=False)

    model: Text | None = None
    model_api_base: HttpUrl | None = Field(default=None, repr=False)
    model_api_key: Key | None = Field(default=None, repr=False)
    model_fallbacks: Names = []
    eval_model: Text | None = None
    models_config: Path | None = None
    model_context_tokens: Count | None = None
    max_output_tokens: Count = 4096
    first_token_seconds: Seconds = 60
    answer_seconds: Seconds = 300
    tool_seconds: Seconds = 60
    organization_name: str = "your organization"
    instructions: Annotated[str, Field(max_length=MAX_INSTRUCTIONS_LENGTH)] | None = None

    embedding_model: Text | None = None
    embedding_min_similarity: Annotated[float, Field(ge=0, le=1)] = 0.3
    index_bytes: Annotated[int, Field(ge=1)] = 10**9

    mcp_config: Text | None = None
    assistants_config: Path | None = None
    file_bytes_per_person: Amount = 10**9

    reply_lease_seconds: Seconds = 15
    drain_seconds: Annotated[float, Field(ge=0, le=86_400)] = 25
    replies_per_minute: Count = 30
    running_replies_per_person: Count = 4

    jwt_secret: Secret | None = Field(default=None, repr=False)
    jwks_url: HttpUrl | None = None
    jwt_issuer: Text | None = None
    jwt_audience: Text | None = None
    jwt_person_claim: Text = "sub"
    jwt_workspace_claim: Text = "workspace"
    jwt_scope_claim: Text = "scope"
    jwt_name_claim: Text | None = None
    jwt_audience_claim: Literal["aud", "azp", "client_id"] = "aud"
    jwt_workspace: WorkspaceId | None = None
    jwt_workspaces: WorkspaceIds = []
    default_permissions: Names = []
    role_permissions: NamesByName = {}

    platform_workspace: WorkspaceId | None = None
    default_monthly_tokens: Amount | None = None

    cors_origins: Origins = []
    graphiql: bool = True
    subgraph: bool = False

    metrics_token: Key | None = Field(default=None, repr=False)
    trace_content: bool = False
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["auto", "json", "text"] = "auto"

    @property
    def uses_sqlite(self) -> bool:
        return self.database_url.startswith(SQLITE)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_unset(cls, values: dict[str, Any]) -> dict[str, Any]:
        trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
        return {name: value for name, value in trimmed.items() if value != ""}

    @field_validator("log_level", "log_format", mode="before")
    @classmethod
    def _any_case(cls, value: str) -> str:
        return value.lower()

    @field_validator("default_permissions")
    @classmethod
    def _no_administrators(cls, permissions: list[str]) -> list[str]:
        if set(permissions) & set(Permission) - {Permission.USE_AI, Permission.SHARE_PROJECTS}:
            raise ValueError("cannot make everyone an administrator; give that in JAZZ_ROLE_PERMISSIONS")
        return permissions

    @model_validator(mode="after")
    def _sign_in_agrees(self) -> Self:
        if self.jwks_url and not (self.jwt_issuer and self.jwt_audience):
            raise ValueError("JAZZ_JWKS_URL needs JAZZ_JWT_ISSUER and JAZZ_JWT_AUDIENCE too")
        if self.jwt_audience_claim != "aud" and not self.jwt_audience:
            raise ValueError("JAZZ_JWT_AUDIENCE_CLAIM needs JAZZ_JWT_AUDIENCE too")
        if self.jwt_workspace and (self.jwt_workspaces or self.jwt_workspace_claim != "workspace"):
            raise ValueError(
                "JAZZ_JWT_WORKSPACE puts everyone in one workspace, so it cannot go with "
                "JAZZ_JWT_WORKSPACE_CLAIM or JAZZ_JWT_WORKSPACES"
            )
        if WORKSPACE_PLACEHOLDER in (self.jwt_issuer or "") and not self.jwt_workspaces:
            raise ValueError(
                "{workspace} in JAZZ_JWT_ISSUER needs JAZZ_JWT_WORKSPACES: your customers' ids, or * to let "
                "any tenant of the provider use your model"
            )
        return self

    @model_validator(mode="after")
    def _databases_agree(self) -> Self:
        if self.database_listen_url and self.uses_sqlite:
            raise ValueError("JAZZ_DATABASE_LISTEN_URL needs a PostgreSQL JAZZ_DATABASE_URL")
        return self


def variable_name(field: str) -> str:
    return PREFIX + field.upper()


def load_settings(env_file: Path = Path(".env")) -> Settings:
    """Reads the file into the environment, where providers' keys and OTEL_ variables are looked for too."""
    for name, value in _read_env_file(env_file).items():
        if value and not os.environ.get(name):
            try:
                os.environ[name] = value
            except UnicodeEncodeError:
                raise SettingsError(f"{name} needs a UTF-8 locale. Set LC_ALL=C.UTF-8.") from None
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = f"{variable_name(str(first['loc'][0]))} " if first["loc"] else ""
        raise SettingsError(f"{name}{problem_in(first)}.") from None


def unknown_variables() -> list[str]:
    """A warning for each JAZZ_ variable that is not a setting."""
    lines = []
    for name in sorted(name.upper() for name in os.environ):
        field = name.removeprefix(PREFIX).lower()
        if not name.startswith(PREFIX) or field in (*Settings.model_fields, "token"):  # `--server` reads it.
            continue
        if _SERVICE_LINK.fullmatch(name) or os.environ.get(name, "").startswith("tcp://"):
            continue
        nearest = difflib.get_close_matches(field, Settings.model_fields, n=1)
        hint = f" Did you mean {variable_name(nearest[0])}?" if nearest else ""
        lines.append(f"{name} is not a setting, and is ignored.{hint}")
    return lines


def _read_env_file(path: Path) -> dict[str, str | None]:
    if not path.is_file():
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or (binding.key and binding.value is None):
            source = binding.original.string  # Starts with the blank lines before it.
            line = binding.original.line + source.removesuffix(source.lstrip()).count("\n")
            raise SettingsError(f"Line {line} of {path} is not NAME=value, or has an unmatched quote.")
    return dotenv_values(stream=io.StringIO(text))
