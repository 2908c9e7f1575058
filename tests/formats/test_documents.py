"""Subtitles, PO and HTML. Capitals stand in for a translation, except where a real model is named."""

import io
import re
import zipfile

import lxml.html
import polib
import pysubs2
import pytest
from commands import nmt
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import translator_of

from nmt import NmtError
from nmt.documents import check_plain_text, read_document

SRT = "7\r\n00:00:01,000 --> 00:00:02,500 X1:5\r\n{\\an8}<i>The dog\r\nsleeps.</i>\r\n\r\n"
SRT += "8\r\n00:00:03,000 --> 00:00:04,000\r\n- Why?\r\n- I <3 it.\r\n"
VTT = """WEBVTT - a film
Kind: captions

NOTE the dog

STYLE
::cue { color: red }

intro
00:01.000 --> 00:02.000 align:start
<v Ann Lee>The <c.red>dog</c> &amp; the cat &lt;3
"""
PO = r"""# A comment
msgid ""
msgstr ""
"Content-Type: text/plain; charset=ISO-8859-1\n"
"Plural-Forms: nplurals=3; plural=n%3;\n"

#. For the translator
#: a.py:1
#, python-format
msgctxt "menu"
msgid " The \"dog\"\n\nsleeps.\n"
msgstr ""

msgid "cat"
msgstr "Kätzchen"

msgid "a dog"
msgid_plural "%d dogs"
msgstr[0] ""
msgstr[1] ""

#~ msgid "old"
#~ msgstr ""
"""
HTML = """<!DOCTYPE html>
<html lang=en><head><meta charset="windows-1252"><title>The café</title>
<style>p > b { color: red }</style><script>if (a<b) x = "<p>the dog</p>"</script></head>
<BODY class='x'><!-- the dog --><p>The <a href="?a=1&b=2" title="dog">old
  dog</a> &amp; <code>the <b>cat</b></code> &lt;sleep&gt;.<br>Why?
<p translate="no">The dog<p>&nbsp;<ul><li>dog<li class="notranslate">cat</ul><pre> the
 dog</pre></BODY></html>
"""


def through(kind, content, translate=None):
    passages, write = read_document(
        io.BytesIO(content if isinstance(content, bytes) else content.encode()), "d", kind, None
    )
    lines = [passage.text for passage in passages]
    if translate:
        return write(translate(lines))
    return write(
        [
            re.sub("[<{]/?\ufdd0.*?[>}]|%d|.", lambda m: m[0] if m[0][1:] else m[0].upper(), line.strip())
            for line in lines
        ]
    )


def test_subtitles_change_only_their_text():
    assert through("srt", SRT) == SRT.upper().replace("AN8", "an8").replace("I>", "i>")
    assert through("vtt", VTT) == VTT.replace(
        "The <c.red>dog</c> &amp; the cat", "THE <c.red>DOG</c> &amp; THE CAT"
    )
    assert (
        "-->"
        not in through("srt", "1\n0:00:01,000 --> 0:00:02,000\nGo\n", lambda _: ["a --> b"]).splitlines()[2]
    )


def test_a_cue_may_start_with_a_line_of_one_space():
    youtube = "WEBVTT\n\n00:00.000 --> 00:02.000\n \ndog\n"
    assert through("vtt", youtube) == youtube.upper()


def test_a_catalogue_keeps_what_it_has_and_marks_what_is_new():
    catalogue = polib.pofile(through("po", PO.encode("latin-1")))
    new, old, plural, obsolete = catalogue
    assert (new.msgstr, new.flags) == (' THE "DOG"\n\nSLEEPS.\n', ["fuzzy", "python-format"])
    assert (new.comment, new.occurrences, new.msgctxt) == ("For the translator", [("a.py", "1")], "menu")
    assert (old.msgstr, old.flags, obsolete.msgstr, catalogue.header) == ("Kätzchen", [], "", "A comment")
    assert plural.msgstr_plural == {0: "A DOG", 1: "%d DOGS", 2: "%d DOGS"}
    assert catalogue.metadata["Content-Type"].endswith("UTF-8")


def test_a_page_changes_only_its_prose():
    expected = HTML
    for before, after in {
        "windows-1252": "utf-8", "The café": "THE CAFÉ", "The <a": "THE <a", "old\n  dog": "OLD DOG",
        "sleep": "SLEEP", "Why": "WHY", "<li>dog": "<li>DOG",
    }.items():  # fmt: skip
        expected = expected.replace(before, after)
    assert through("html", HTML.encode("cp1252")) == expected
    assert (
        through("html", '<?php $a->b ?><th translate="no">a<td>b')
        == '<?php $a->b ?><th translate="no">a<td>B'
    )
    assert through("html", "<p>a</p>", lambda _: ["<script>&"]) == "<p>&lt;script&gt;&amp;</p>"


PAGES = st.recursive(
    st.sampled_from(
        [
            "A dog",
            "runs.",
            "狗",
            "&lt;b&gt;",
            "&lt;/b&gt;",
            "{",
            "}",
            "`",
            "www.a.org",
            "<br>",
            "<img alt='a > b'>",
            "<code>x</code>",
            "",
        ]
    ),
    lambda inner: (
        st.lists(inner, max_size=4).map(" ".join)
        | st.builds("<{0} id='x'>{1}</{0}>".format, st.sampled_from(["b", "span", "div"]), inner)
    ),
    max_leaves=12,
)


@settings(max_examples=60)
@given(PAGES, st.sampled_from(["bpe", "word"]))
def test_a_pages_structure_survives_any_model(untrained, page, kind):
    translator = translator_of(untrained(kind))
    written = through(
        "html", page, lambda lines: [each.text for each in translator.translate(lines, max_length=4, beam=1)]
    )
    before, after = (
        lxml.etree.fromstring(re.sub("<(br|img.*?')>", r"<\1/>", f"<r>{text}</r>"))
        for text in (page, written)
    )
    assert sorted((e.tag, e.items()) for e in after.iter()) == sorted(
        (e.tag, e.items()) for e in before.iter()
    )
    assert [code.text for code in after.iter("code")] == ["x"] * page.count(
        "<code>"
    ) and "\ufdd0" not in written


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("srt", SRT.replace("03,000 -->", "03,000 ->"), "line 7: expected a cue's times"),
        ("srt", SRT.replace("\r\n\r\n", "\r\n"), "line 6: a cue starts with no blank line"),
        ("vtt", SRT, "line 1: a WebVTT file"),
        ("po", PO.replace('"cat"', '"cat'), "line 14"),
        ("po", 'msgid "a"\nmsgstr ""\nmsgstr ""\n', "line 3"),
        ("html", "<p>a\n<a href='b", "line 2: a tag or a comment is never closed"),
        ("html", "<p>a\n<script>b", "line 2: <script> is never closed"),
    ],
)
def test_a_broken_document_names_its_line(kind, content, message):
    with pytest.raises(NmtError, match=message):
        through(kind, content)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('{\n  "a": "The dog."\n}', "JSON"),
        ('["a", "b"]', "JSON"),
        ('<?xml version="1.0"?>\n<a/>', "XML"),
        (SRT, "--input-format srt"),
        (PO, "--input-format po"),
        (HTML, "--input-format html"),
        ("{name} runs.", None),
        ('["Why?" he said.]', None),
        ("<b>A dog</b>", None),
    ],
)
def test_other_structures_are_known_by_their_content(text, kind):
    if kind is None:
        assert check_plain_text(text.splitlines(), "d", "json") is None
    else:
        with pytest.raises(NmtError, match=kind):
            check_plain_text(text.splitlines(), "d", "txt")


def test_the_command_writes_each_document_in_its_own_format(stored_run, trained, tmp_path):
    files = {
        "a.srt": SRT.encode("utf-16"),
        "b.vtt": VTT.encode(),
        "c.pot": PO.encode("latin-1"),
        "d.html": HTML.encode("cp1252"),
    }
    for name, content in (files | {"e.srt": b"1\nno times\n"}).items():
        (tmp_path / name).write_bytes(content)
    assert (
        "e.srt, line 2"
        in nmt("translate", stored_run, *files, "e.srt", "-o", "out", cwd=tmp_path, code=2).stderr
    )
    out = tmp_path / "out"
    assert sorted(path.name for path in out.iterdir()) == sorted(files)
    cues = pysubs2.load(out / "a.srt")
    assert [(cue.start, cue.end) for cue in cues] == [(1000, 2500), (3000, 4000)]
    assert cues[0].plaintext.split() == trained.translate(["The dog sleeps."])[0].text.split()
    assert len(pysubs2.load(out / "b.vtt")) == 1 and "%d" in polib.pofile(out / "c.pot")[2].msgstr_plural[2]
    assert lxml.html.parse(out / "d.html").find(".//code").text_content() == "the cat"
    assert (
        nmt("translate", stored_run, "--input-format", "srt", stdin=SRT).stdout
        == (out / "a.srt").read_bytes().decode()
    )


def test_the_command_refuses_what_it_would_ruin(stored_run, tmp_path):
    (tmp_path / "a.json").write_text('{"a": "The dog."}\n')
    with zipfile.ZipFile(tmp_path / "b.docx", "w") as archive:
        archive.writestr("[Content_Types].xml", "<a/>")
    assert "is JSON" in nmt("translate", stored_run, "a.json", "-o", "out", cwd=tmp_path, code=2).stderr
    assert "Office" in nmt("translate", stored_run, "b.docx", cwd=tmp_path, code=2).stderr
    assert not (tmp_path / "out").exists()
    for flags in (["--verbatim"], ["--input-format", "text"]):
        assert nmt("translate", stored_run, "a.json", *flags, cwd=tmp_path).stdout.count("\n") == 1
