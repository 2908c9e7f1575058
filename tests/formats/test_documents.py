"""Which files are documents, which are plain text, and which are refused."""

import json
import subprocess
import sys

import pytest
from commands import nmt

from nmt import NmtError
from nmt.formats.documents.readers import check_plain_text

SRT = "1\n00:00:01,000 --> 00:00:02,500\nThe dog sleeps.\n"
STRUCTURED = {
    SRT: "input_format=srt",
    '# A comment\nmsgid "dog"\nmsgstr ""': "input_format=po",
    "<!DOCTYPE html>\n<p>A dog": "input_format=html",
    '{\n  "a": "The dog."\n}': "input_format=json",
    '["a", "b"]': "input_format=json",
    '<?xml version="1.0"?>\n<xliff version="1.2">': "input_format=xliff",
    '{"a": "The dog."}\n{"a": "The cat."}': "jsonl.*Copy",
    '<?xml version="1.0"?>\n<a/>': "xml.*po4a",
    '<?xml version="1.0"?>\n<!DOCTYPE TS>\n<TS version="2.1">': "ts.*translate-toolkit",
    "[Script Info]\nScriptType: v4.00+": "ass.*SRT",
    "[ar:A dog]\n[00:12.00]A dog runs": "lrc.*SRT",
    "{0}{25}A dog runs\n{30}{55}A cat sits": "sub.*SRT",
    "{\\rtf1\\ansi A dog runs.}": "rtf.*pandoc",
    "% A paper\n\\documentclass{article}": "tex.*po4a",
    "#+TITLE: Dogs": "org.*pandoc",
    '.\\" A page\n.TH DOG 1': "man.*po4a",
    "#!/usr/bin/perl\nprint 1;": "xgettext",
}
OTHER_SUFFIXES = [
    *("yml", "toml", "ini", "properties", "strings", "ass", "csv", "tsv"),
    *("tex", "rst", "adoc", "xml", "py", "odt", "pdf", "xlsx"),
]
PLAIN = [
    "error: A dog runs.\nwarning: A cat sits.",
    "Well,yes\nOh,no",
    "width = 5 metres\nheight = 2 metres",
    "# Dogs\n\nThey run.",
    "{0}{1} files were copied.",
    "{name} runs.",
    '["Why?" he said.]',
    "<b>A dog</b>\n<b>A cat</b>",
    "Note: a dog runs.\nWarning: it bites.",
    "ann: hi\nbo: hello\nann: bye",
    "error: no dog\nwarning: a cat",
    "Yes, please.\nNo, thanks.",
    "A dog runs.\tA cat sits.\nA man rides.\tA boy swims.",
    "x = 5 is the answer.\ny = 2 is not.",
    "import duties rose.\nuse less salt;",
    "Πού είναι ο σκύλος;\nΤι κάνεις;",
    "[00:12:30] A dog runs.",
    "[Applause]\nThank you.",
    "\\v 1 A dog runs.",
    "",
]


@pytest.mark.parametrize(("text", "kind"), STRUCTURED.items(), ids=STRUCTURED.values())
def test_a_structure_is_known_by_its_first_lines(text, kind):
    with pytest.raises(NmtError, match=f"{kind}.*input_format=text"):
        check_plain_text(text.splitlines(), "stdin", "")


@pytest.mark.parametrize("suffix", OTHER_SUFFIXES)
def test_a_structure_is_known_by_its_suffix(suffix):
    with pytest.raises(NmtError, match=f"d.{suffix} .* translate"):
        check_plain_text(["A dog runs."], f"d.{suffix}", suffix)


@pytest.mark.parametrize("text", PLAIN)
def test_plain_text_passes_whatever_its_language(text):
    for suffix in (
        "",
        "txt",
        "pl",
        "ts",
        "cs",
        "sv",
        "ps",
        "sh",
        "ml",
        "el",
        "cc",
        "lua",
        "lrc",
        "org",
        "sub",
    ):
        assert check_plain_text(text.splitlines(), "d", suffix) is None


@pytest.mark.parametrize("text", STRUCTURED, ids=STRUCTURED.values())
def test_a_txt_file_is_plain_text_whatever_it_holds(text):
    assert check_plain_text(text.splitlines(), "d.txt", "txt") is None


def test_plain_text_loads_no_formats_library():
    code = "import sys, nmt.formats.documents.readers; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "nmt.formats.documents.readers" in loaded
    assert not {"babel", "lxml", "markdown_it", "nmt.formats.po", "nmt.formats.documents.html"} & set(loaded)


def test_the_command_writes_each_document_in_its_own_format(stored_run, trained, tmp_path):
    (tmp_path / "a.srt").write_text(SRT, "utf-16")
    (tmp_path / "b.json").write_text('{"a": "The dog sleeps."}')
    (tmp_path / "c.yml").write_text("a: The dog sleeps.\n")
    failed = nmt("translate", stored_run, "a.srt", "b.json", "c.yml", "-o", "out", cwd=tmp_path, code=2)
    assert "translate-toolkit" in failed.stderr and not (tmp_path / "out/c.yml").exists()
    expected = trained.translate(["The dog sleeps."])[0].text
    assert (tmp_path / "out/a.srt").read_text("utf-8") == SRT.replace("The dog sleeps.", expected)
    assert json.loads((tmp_path / "out/b.json").read_bytes()) == {"a": expected}
    assert (
        nmt("translate", stored_run, "c.yml", "--input-format", "text", cwd=tmp_path).stdout.count("\n") == 1
    )
