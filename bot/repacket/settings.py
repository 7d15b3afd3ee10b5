"""Settings: flags, then REPACKET_* variables, then repacket.toml."""

from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from repacket.errors import BadInput
from repacket_packets.policy import Policy


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REPACKET_", env_nested_delimiter="__")

    home: Path = Field(default_factory=lambda: user_data_path("repacket"))
    policy: Policy = Policy()


def load_settings(**flags: Any) -> Settings:
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise BadInput(str(error)) from None
