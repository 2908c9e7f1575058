"""Write docs/commands.md from the commands' own options. Run it after changing one."""

import inspect
from dataclasses import fields
from pathlib import Path

from nmt.cli.commands import COMMANDS
from nmt.cli.flags import fields_of, flags_of, metavar_of
from nmt.decoding.options import DecodingOptions

PAGE = Path(__file__).parents[1] / "docs/commands.md"

INTRODUCTION = """\
# Command reference

This page lists every command with all of its options, as `nmt COMMAND --help` does. It is generated: to change it,
edit `nmt/commands/options.py`, or `nmt/corpus/flags.py` for `prepare`, and run
`python scripts/write_command_reference.py`.

These rules hold for every command:

- Results go to stdout. Logs and progress bars go to stderr, and bars appear only on a terminal.
- A mistake in the input or the options exits with status 2 and a message that names the cause. Ctrl-C exits with 130.
- A file or folder that nmt writes appears whole or not at all.
- `python -m nmt` is the same as `nmt`, and `nmt --version` prints the version.

A MODEL is a run folder (which stands for its best checkpoint), one checkpoint, or an exported folder. A CORPUS is
a parallel corpus in any of [the forms that nmt reads](corpora.md). In [Python](comparing.md#in-a-notebook), a flag such
as `--vocab-size` is the keyword `vocab_size`.
"""

SEARCH_RANGES = {field.name: field.metadata.get("range") for field in fields(DecodingOptions)}


def limits(name, field):
    bounds = {
        key: getattr(rule, key) for rule in field.metadata for key in ("ge", "le", "lt") if hasattr(rule, key)
    }
    if not bounds and SEARCH_RANGES.get(name):
        bounds = dict(zip(("ge", "le"), SEARCH_RANGES[name], strict=True))
    words = {"ge": "at least", "le": "at most", "lt": "below"}
    return ", ".join(f"{words[key]} {value:,}" for key, value in bounds.items())


def row(name, field):
    spelling = " ".join(filter(None, [", ".join(flags_of(name, field)), metavar_of(field)]))
    default = field.default
    if field.is_required():
        default = "required"
    elif default is None or default is False or default == []:
        default = ""
    else:
        default = f"`{default.as_posix() if isinstance(default, Path) else default}`"
    cells = [f"`{spelling}`", field.description.replace("<", r"\<"), default, limits(name, field)]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def section(command):
    parameters = inspect.signature(command).parameters
    options = fields_of(parameters["options"].annotation)
    arguments = [field.title for name, field in options.items() if not flags_of(name, field)]
    lines = [
        f"## nmt {command.__name__}\n",
        f"{command.__doc__}\n",
        f"    {' '.join(['nmt', command.__name__, *arguments, '[OPTIONS]'])}\n",
        "| Option | Meaning | Default | Limits |",
        "|---|---|---|---|",
        *(row(name, field) for name, field in options.items()),
    ]
    if "as_json" in parameters:
        lines.append("| `--json` | Print the result as JSON. |  |  |")
    return "\n".join(lines) + "\n"


def reference():
    return "\n".join([INTRODUCTION, *map(section, COMMANDS)])


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8", newline="\n")
