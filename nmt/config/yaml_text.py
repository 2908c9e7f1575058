"""YAML without its traps: repeated keys, `1e-3` as a string, `no` as false, `010` as eight."""

import re
from typing import Any

import yaml

from nmt.errors import NmtError

MAX_NODES = 10_000  # aliases can make a small file describe a huge tree
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9][0-9_]{0,30}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def parse_yaml(text: str, name: str) -> Any:
    """Plain dicts, lists and scalars. `name` is for messages."""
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
                raise NmtError(f"{place}: {path}{key.value} is given twice. Keep one.")
            mapping[key.value] = build(value, f"{path}{key.value}.")
        return mapping

    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
        return None if root is None else build(root, "")
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise NmtError(f"{name}{line}: not valid YAML: {error.problem}.{hint}") from None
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
