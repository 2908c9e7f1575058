"""`nmt configs`."""

from typing import Any

from nmt.config.loading import automatic_keys, load_config
from nmt.files import packaged


def shipped_configs() -> dict[str, str]:
    """List the configs to train with, each with the comment on its first line."""
    configs = {}
    for path in sorted(packaged("configs").glob("*.yaml")):
        if not path.name.startswith("yardstick"):  # like those of ladder/, they serve a measurement
            first_line, _, _ = path.read_text("utf-8").partition("\n")
            configs[path.stem] = first_line.removeprefix("# ")
    return configs


def resolved(name: str) -> dict[str, Any]:
    """Every key of a config."""
    values = load_config(name).model_dump()
    for key in automatic_keys(name):
        section, own = key.split(".")
        values[section][own] = "auto"
    return values
