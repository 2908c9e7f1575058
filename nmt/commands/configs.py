"""`nmt configs`."""

from typing import Any

from nmt.config.loading import automatic_keys, load_config
from nmt.files import packaged


def shipped_configs() -> dict[str, str]:
    """Each config's name, and the comment on its first line."""
    folder = packaged("configs")
    configs = {}
    for path in sorted(folder.rglob("*.yaml"), key=lambda path: (path.parent, path.name)):
        name = path.relative_to(folder).with_suffix("").as_posix()
        first_line, _, _ = path.read_text("utf-8").partition("\n")
        configs[name] = first_line.removeprefix("# ")
    return configs


def resolved(name: str) -> dict[str, Any]:
    """Every key of a config."""
    values = load_config(name).model_dump()
    for key in automatic_keys(name):
        section, own = key.split(".")
        values[section][own] = "auto"
    return values
