"""Settings: flags, then REPACKET_* variables, then repacket.toml. No secret comes from a file."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    SecretStr,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from repacket.errors import BadInput
from repacket.retry import RetryPolicy
from repacket.tracker.base import WriteLimits
from repacket_packets.mapping import TableMapping
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy

SETTINGS_FILE = "repacket.toml"
_QUEUE_CHOICES = {"embedded": False, "database_url": None, "broker_url": None}


def _split(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in re.split(r"[,\n]", value) if part.strip()]
    return value


def _secret(value: object) -> object:
    """Pasted secrets often end in a newline, and an HTTP library would echo a malformed one."""
    if isinstance(value, str) and not re.fullmatch(r"[ -~]*", value := value.strip()):
        raise ValueError("holds a line break or a character that is not ASCII")
    return value or None


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
Secret = Annotated[SecretStr | None, BeforeValidator(_secret)]
Text = Annotated[str, StringConstraints(strip_whitespace=True)]


class BrakeSettings(BaseModel, extra="forbid", frozen=True):
    """A rule is stopped when it fires on more than `share` of the queue and on `min_tasks`."""

    enabled: bool = True
    share: float = Field(0.3, gt=0, le=1)
    min_tasks: int = Field(25, ge=1)
    allow: Annotated[tuple[DefectKind, ...], BeforeValidator(_split)] = ()  # never stopped


class Environment(BaseSettings):
    """What only the environment may say: the secrets, and the hosts that they are sent to."""

    model_config = SettingsConfigDict(env_ignore_empty=True)

    supabase_url: Text | None = None
    supabase_key: Secret = None
    repacket_broker_token: Secret = None
    repacket_webhook_secret: Secret = None
    repacket_reader_url: Text | None = None
    repacket_reader_model: Text | None = None
    repacket_reader_key: Secret = None
    github_token: Secret = Field(None, validation_alias=AliasChoices("GH_TOKEN", "GITHUB_TOKEN"))
    gh_enterprise_token: Secret = None
    gh_host: Text | None = None
    gh_repo: Text | None = None
    github_api_url: Text | None = None
    github_server_url: Text | None = None
    github_repository: Text | None = None
    github_step_summary: Path | None = None
    github_output: Path | None = None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="REPACKET_", env_nested_delimiter="__", env_ignore_empty=True
    )

    embedded: bool = False
    database_url: SecretStr | None = None
    broker_url: Text | None = None
    enqueue_function: str = "enqueue_repo_task_fleet"
    queues: Names = ()

    issues: Path | None = None
    checkout: Path | None = None
    clone: bool | None = None
    stores: Names = ()
    session_field: str = Field("progress.session_id", pattern=r"^[\w-]+(\.[\w-]+)*$")
    release_stalled: bool = False

    lease: float = Field(600, gt=0, le=86_400)
    max_repairs: int = Field(100, ge=0)
    time_budget: float | None = Field(None, gt=0)
    task_deadline: float = Field(120, gt=0, le=86_400)
    brake: BrakeSettings = BrakeSettings()
    retry: RetryPolicy = RetryPolicy()
    write_limits: WriteLimits = WriteLimits()

    home: Path = Field(default_factory=lambda: user_data_path("repacket"))
    scope_model_dir: Path | None = None  # accepted, and unused: the reader ships in the package
    reader_timeout: float = Field(30, gt=0)
    reader_max_requests: int = Field(500, ge=0)
    table: TableMapping | None = None
    policy: Policy = Policy()
    thresholds: dict[str, Any] = {}  # those that were set

    @field_validator("thresholds")
    @classmethod
    def _of_patterns(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The stall patterns are slow to import, so only a threshold that is set loads them."""
        if given:
            from repacket.evidence.sessions.thresholds import Thresholds

            Thresholds.model_validate(given)
        return given

    @field_validator("policy", mode="before")
    @classmethod
    def _with_table(cls, policy: Any, info: ValidationInfo) -> Any:
        """The rules get the mapping as a part of the policy."""
        given = policy.model_dump(exclude_unset=True) if isinstance(policy, Policy) else policy
        if isinstance(given, dict) and "table" in given:
            raise ValueError("[table] stands by itself, and not under [policy]")
        table = info.data.get("table")
        return given | {"table": table} if table and isinstance(given, dict) else policy

    @property
    def may_clone(self) -> bool:
        """A rehearsal on a folder of issues reaches no network unless it is asked to."""
        return not self.issues if self.clone is None else self.clone

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_file())


def load_settings(**flags: Any) -> Settings:
    """A flag that is None or empty was not given."""
    given = {name: value for name, value in flags.items() if value is not None and value != ()}
    if given.keys() & _QUEUE_CHOICES:
        # A queue named by a flag replaces any other that the environment or the file names.
        given = _QUEUE_CHOICES | given
    try:
        return Settings(**given)
    except ValidationError as error:
        raise BadInput(f"A setting is wrong: {_faults(error)}.") from None
    except SettingsError as error:
        raise BadInput(f"A REPACKET_* variable is not valid JSON: {error}.") from None


def load_environment() -> Environment:
    try:
        return Environment()
    except ValidationError as error:
        raise BadInput(f"An environment variable is wrong: {_faults(error)}.") from None


def _read_file() -> dict[str, Any]:
    named = os.environ.get("REPACKET_CONFIG")
    path = Path(named or SETTINGS_FILE)
    if not named and not path.exists():
        return {}
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"{path} cannot be read as TOML in UTF-8: {error}") from None
    for name in values:
        for variable in (name, f"repacket_{name}"):
            if variable == "repacket_database_url" or variable in Environment.model_fields:
                raise BadInput(f"{path} may not hold `{name}`: set {variable.upper()} instead.")
    return values


def _faults(error: ValidationError) -> str:
    # Without the values, which may be secrets.
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: "
        + ("no such setting" if fault["type"] == "extra_forbidden" else fault["msg"])
        for fault in error.errors()
    )
