"""From a config's name and its overrides to a checked Config."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from nmt.config.automatic import USUAL
from nmt.config.schema import ATTENTION_NAMES, Config, Section
from nmt.errors import NmtError, did_you_mean
from nmt.files import packaged
from nmt.files.lines import read_lines

MAX_CONFIG_BYTES = 1_000_000
BUDGET_KEYS = ("epochs", "max_steps", "max_minutes")
# Setting one key of a group replaces what was inherited for the others.
_EXCLUSIVE_GROUPS = (BUDGET_KEYS, ("batch_tokens", "batch_sentences"))
# A value that suits one optimiser can ruin another's run.
TUNED_FOR_AN_OPTIMIZER = (
    "learning_rate",
    "embedding_rate_factor",
    "attention_rate_factor",
    "epsilon",
    "weight_decay",
)
_ADAMS = ("adam", "adamw")

MAX_NODES = 10_000  # aliases can make a small file describe a huge tree
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9][0-9_]{0,30}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def find_config(name: str, beside: Path | None = None) -> Path:
    """Find a path, else a file in ./configs, else a packaged config. `beside` is the file that extends it."""
    folders = [beside.parent if beside else Path(), Path("configs"), packaged("configs")]
    for folder in folders:
        for path in (folder / name, folder / f"{name}.yaml"):
            if path.is_file() and not (beside and path.samefile(beside)):
                return path
    known = sorted({path.name for folder in folders[1:] for path in folder.glob("*.yaml")})
    place = f"{beside}: extends: " if beside else ""
    raise NmtError(f"{place}no config named '{name}'.", did_you_mean(Path(name).name, known))


def load_config(source: str | Config, overrides: Sequence[str] = ()) -> Config:
    """Load a config by its name, or from a stored model's. A key that is `auto` has its usual value."""
    path, raw = _read(source, overrides)
    for key in _automatic(raw):
        section, name = key.split(".")
        raw[section][name] = USUAL[key]
        if name == "epochs" and any(raw[section].get(budget) for budget in ("max_steps", "max_minutes")):
            raw[section][name] = None
    origin = f"{path}, with the keys that were set" if overrides else path
    config = parse_config(raw, origin)
    check_attention_names(config, origin)
    if not any(getattr(config.training, key) for key in BUDGET_KEYS):
        raise NmtError(
            f"{path}: training has no budget.",
            "Set training.epochs, training.max_steps or training.max_minutes, or start the file with "
            "'extends: base.yaml'.",
        )
    return config


def automatic_keys(source: str | Config, overrides: Sequence[str] = ()) -> list[str]:
    """List the keys that are `auto`, for a run to choose from its corpus and its budget."""
    _, raw = _read(source, overrides)
    return _automatic(raw)


def _read(source: str | Config, overrides: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """A name for messages, and the keys as they were written."""
    if isinstance(source, Config):
        path, base = "the model's config", source.model_dump()
    else:
        path = str(find_config(source))
        base = _read_with_parents(Path(path), ())
    return path, _merge(base, _parse_overrides(overrides))


def _automatic(raw: dict[str, Any]) -> list[str]:
    values = flatten(raw)
    return [key for key in USUAL if values.get(key) == "auto"]


def parse_config(raw: Any, origin: str) -> Config:
    try:
        return Config.model_validate(raw)
    except ValidationError as error:
        faults = [_describe(fault) for fault in error.errors()]
        raise NmtError(f"{origin}: " + "\n  ".join(faults)) from None


def check_attention_names(config: Config, origin: str) -> None:
    for key, known in ATTENTION_NAMES.items():
        name = getattr(config.model.attention, key)
        if name not in known:
            raise NmtError(
                f"{origin}: {_not_one_of(f'model.attention.{key}', name, known)}",
                f"A {key} of your own works from Python, once nmt.register has been called for it.",
            )


def config_keys(section: type[Section] = Config, prefix: str = "") -> Iterator[str]:
    """The dotted path of every section and key."""
    for name, field in section.model_fields.items():
        yield prefix + name
        if isinstance(field.default, Section):
            yield from config_keys(type(field.default), f"{prefix}{name}.")


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def differences(before: Config, after: Config) -> dict[str, str]:
    old, new = flatten(before.model_dump()), flatten(after.model_dump())
    return {key: f"{key} was {old[key]} and is now {new[key]}" for key in old if old[key] != new[key]}


def given_keys(overrides: Sequence[str]) -> set[str]:
    return set(flatten(_parse_overrides(overrides)))


def with_values(config: Config, values: Mapping[str, Any]) -> Config:
    """Copy a config with these values, by dotted key, and nothing else changed."""
    raw = config.model_dump(exclude_unset=True)  # what was never given stays so
    for key, value in values.items():
        *sections, name = key.split(".")
        place = raw
        for section in sections:
            place = place.setdefault(section, {})
        place[name] = value
    return parse_config(raw, "with the stored settings")


def _read_with_parents(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise NmtError(f"{path}: extends: the configs extend each other in a circle.")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise NmtError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes, too large to be a config.")
    try:
        text = "\n".join(read_lines(path))
    except NmtError as error:
        raise NmtError(error.cause, "Save the config as UTF-8.") from None
    raw = parse_yaml(text, str(path))
    if not isinstance(raw, dict):
        raise NmtError(f"{path}: a config is a set of 'key: value' lines, such as 'extends: base.yaml'.")
    parent = raw.pop("extends", None)
    if parent is None:
        return _merge({}, raw)
    if not isinstance(parent, str):
        raise NmtError(f"{path}: extends: give the name of one config.")
    return _merge(_read_with_parents(find_config(parent, beside=path), (*children, path.resolve())), raw)


def _parse_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals or not text.strip():
            raise NmtError(
                f"{override} has no value.",
                "Write key=value, such as training.epochs=10 (null for none).",
                option="set",
            )
        *sections, name = key.strip().split(".")
        place = changes
        for section in sections:
            place = place.setdefault(section, {})
            if not isinstance(place, dict):
                raise NmtError(f"{override}: {section} was already set as a whole.", option="set")
        place[name] = parse_yaml(text, override)
    return changes


def _merge(base: dict[str, Any], changes: dict[str, Any], path: str = "") -> dict[str, Any]:
    outdated = _outdated(base, changes, path)
    merged = {key: value for key, value in base.items() if key not in outdated}
    for key, value in changes.items():
        if isinstance(value, dict):
            inherited = merged.get(key)
            merged[key] = _merge(inherited if isinstance(inherited, dict) else {}, value, f"{path}{key}.")
        elif value is not None or not _is_section(path + key):  # a section left empty changes nothing
            merged[key] = value
    return merged


def _outdated(base: dict[str, Any], changes: dict[str, Any], section: str) -> list[str]:
    """The inherited keys of a section that no longer hold once it is changed."""
    outdated: list[str] = []
    if section == "training.":
        for group in _EXCLUSIVE_GROUPS:
            if any(changes.get(key) is not None for key in group):
                outdated += group
        if base.get("epochs") == "auto" and changes.get("max_minutes") and not changes.get("max_steps"):
            outdated.remove("epochs")  # it ends a run that more minutes would only overfit
    if section == "optimizer.":
        before = base.get("name", Config().optimizer.name)
        after = changes.get("name", before)
        if after != before:
            # The Adams take the same steps, and differ only in what a decay means.
            are_adams = before in _ADAMS and after in _ADAMS
            outdated += ["weight_decay"] if are_adams else TUNED_FOR_AN_OPTIMIZER
    return outdated


def _is_section(path: str) -> bool:
    return any(key.startswith(f"{path}.") for key in config_keys())


def _describe(fault: Any) -> str:
    path = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"{path}: unknown key. {_nearest_key(path)}"
    if fault["type"] == "literal_error":
        return _not_one_of(path, fault["input"], re.findall(r"'([^']+)'", fault["ctx"]["expected"]))
    if fault["type"] == "model_type":
        keys = [key for key in config_keys() if key.startswith(f"{path}.")]
        return f"{path}: this is a section, not a value. Set a key in it, such as {(keys or ['model'])[0]}."
    message = fault["msg"].removeprefix("Value error, ")
    if isinstance(fault["input"], dict) and fault["type"] == "value_error":
        return f"{message}."
    return f"{path}: {message[0].lower()}{message[1:]}, not {fault['input']!r}."


def _not_one_of(path: str, value: Any, choices: Sequence[str]) -> str:
    nearest = get_close_matches(str(value).lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"{path}: {value!r} is not one of {', '.join(choices)}.{hint}"


def _nearest_key(path: str) -> str:
    section, _, name = path.rpartition(".")
    keys = list(config_keys())
    if path in keys:
        return "In a file, write each section on a line of its own with its keys indented below."
    elsewhere = [key for key in keys if key.rpartition(".")[2] == name]
    if elsewhere:
        return f"Did you mean '{elsewhere[0]}'?"
    siblings = {key.rpartition(".")[2]: key for key in keys if key.rpartition(".")[0] == section}
    if not section:
        siblings["extends"] = "extends"
    anywhere = {key.rpartition(".")[2]: key for key in keys}
    for names, cutoff in ((siblings, 0.6), (anywhere, 0.6), (siblings, 0.0)):
        if nearest := get_close_matches(name, names, n=1, cutoff=cutoff):
            return f"Did you mean '{names[nearest[0]]}'?"
    return did_you_mean(path, keys)


def parse_yaml(text: str, name: str) -> Any:
    """YAML without its traps: repeated keys, `1e-3` as a string, `no` as false, `010` as eight.

    Gives plain dicts, lists and scalars. `name` is for messages.
    """
    nodes_seen = 0

    def build(node: yaml.Node, path: str) -> Any:
        nonlocal nodes_seen
        nodes_seen += 1
        if nodes_seen > MAX_NODES:
            raise RecursionError
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _scalar(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [build(item, path) for item in node.value]
        mapping = {}
        for key, value in node.value:
            place = f"{name}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise NmtError(f"{place}: a key must be a plain name.")
            if key.value in mapping:
                raise NmtError(f"{place}: {path}{key.value} is given twice.", "Keep one.")
            mapping[key.value] = build(value, f"{path}{key.value}.")
        return mapping

    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
        return None if root is None else build(root, "")
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        fix = "Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise NmtError(f"{name}{line}: not valid YAML: {error.problem}.", fix) from None
    except yaml.YAMLError as error:
        raise NmtError(f"{name}: not valid YAML: {str(error).splitlines()[0]}.") from None
    except RecursionError:
        raise NmtError(f"{name}: nested too deeply or too large to be a config.") from None


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text.replace("_", ""))
    return float(text) if _FLOAT.fullmatch(text) else text
