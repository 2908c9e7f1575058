import re
import runpy
from pathlib import Path

import typer

from nmt.cli import app
from nmt.translation.results import Fault

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/write_command_reference.py"))
PAGE = SCRIPT["PAGE"].read_text("utf-8")


def test_the_command_reference_is_current():
    assert SCRIPT["reference"]() == PAGE, "Run python scripts/write_command_reference.py"


def test_the_reference_names_every_flag_that_is_parsed():
    sections = dict(section.split("\n", 1) for section in PAGE.split("## nmt ")[1:])
    for name, command in typer.main.get_command(app).commands.items():
        parsed = {
            flag for each in command.params for flag in each.opts + each.secondary_opts if flag[0] == "-"
        }
        spellings = " ".join(re.findall(r"^\| `(.*?)`", sections[name], re.MULTILINE))
        assert parsed == set(re.findall(r"(?<![a-z])--?[a-z-]+", spellings))


def test_the_manual_explains_every_fault():
    page = SCRIPT["PAGE"].with_name("real-text.md").read_text("utf-8")
    assert [fault for fault in Fault if f"| `{fault}` |" not in page] == []
