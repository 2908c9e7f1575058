"""A translator's loop on the command line: translate, review, correct, and reuse the corrections."""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import polib
import pytest
from commands import nmt
from corpora import refused
from runs import STORED

from nmt.corpus.sources import read_corpus

MODEL = STORED / "export"
pytestmark = pytest.mark.usefixtures("in_tmp_path")


def catalogue(path, language, *entries):
    messages = polib.POFile()
    messages.metadata = {"Content-Type": "text/plain; charset=UTF-8", "Language": language}
    messages.extend(polib.POEntry(**entry) for entry in entries)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (messages.save_as_mofile if path.endswith(".mo") else messages.save)(path)


def pairs_in(corpus, src="en", tgt="de"):
    return [pair[:2] for pair in read_corpus(corpus, src, tgt)]


def test_compiled_catalogues_and_folders_of_catalogues_are_corpora():
    plural = {
        "msgid": "%d file",
        "msgid_plural": "%d files",
        "msgstr_plural": {0: "%d Datei", 1: "%d Dateien"},
    }
    catalogue("locale/de/LC_MESSAGES/a.mo", "", plural, {"msgid": "translator-credits", "msgstr": "A. B."})
    catalogue("locale/extra/b.po", "de", {"msgid": "Open", "msgstr": "Öffnen", "msgctxt": "menu"})
    catalogue("locale/en_GB/LC_MESSAGES/a.mo", "en_GB", {"msgid": "Color", "msgstr": "Colour"})
    for language, word in (("zh_CN", "打开"), ("zh_TW", "開啟")):
        catalogue(f"locale/{language}/LC_MESSAGES/a.mo", language, {"msgid": "Open", "msgstr": word})
    files = [("%d file", "%d Datei"), ("%d files", "%d Dateien")]
    assert pairs_in("locale/de/LC_MESSAGES/a.mo") == files
    assert pairs_in("locale") == [*files, ("Open", "Öffnen")]
    assert pairs_in("locale", "zh-TW", "en") == [("開啟", "Open")]
    with refused("'zh_cn', 'zh_tw'"):
        pairs_in("locale", tgt="zh")
    with refused("no catalogue in fr"):
        pairs_in("locale", tgt="fr")
    Path("cut.mo").write_bytes(Path("locale/de/LC_MESSAGES/a.mo").read_bytes()[:-3])
    with refused("cut.mo is damaged"):
        pairs_in("cut.mo")


def test_a_later_memory_wins_in_translate_and_evaluate():
    Path("old.tsv").write_text("A dog runs.\tAlt.\nThe cat sleeps.\tDie Katze pennt.\n")
    Path("new.csv").write_text("Notes,Ours,Theirs\nx,Ein Köter rennt da.,A dog runs.\n", "utf-8")
    catalogue("po/de.po", "de", {"msgid": "A dog runs.", "msgstr": "Neu."})
    lines = "A dog runs.\nThe cat sleeps.\n"
    assert (
        nmt("translate", MODEL, "--memory", "old.tsv", "--memory", "po", stdin=lines).stdout
        == "Neu.\nDie Katze pennt.\n"
    )
    wide = nmt(
        "translate",
        MODEL,
        "--memory",
        "new.csv",
        "--columns",
        "Theirs,Ours",
        "--format",
        "jsonl",
        stdin=lines,
    )
    first, second = (json.loads(line)["hypotheses"][0] for line in wide.stdout.splitlines())
    assert (first["text"], first["confidence"], first["match"]) == ("Ein Köter rennt da.", 1, 100)
    assert 0 < second["confidence"] < 1 and second["match"] == 0
    scored = nmt("evaluate", MODEL, "--test", "old.tsv", "--memory", "old.tsv", "--json")
    assert json.loads(scored.stdout)["systems"][0]["chrf"] == 100
    assert "is an input" in nmt("translate", MODEL, "--memory", "po", "-o", "po/de.po", code=2).stderr


def test_a_glossary_that_matches_nothing_is_reported():
    Path("terms.csv").write_text("en,de\nferret,Frettchen\n")
    assert (
        "No term of terms.csv"
        in nmt("translate", MODEL, "--glossary", "terms.csv", stdin="A dog runs.\n").stderr
    )
    assert (
        "No term" not in nmt("translate", MODEL, "--glossary", "terms.csv", stdin="A ferret runs.\n").stderr
    )


@pytest.mark.parametrize("sheet", ["review.xlsx", "review.csv"])
def test_a_corrected_review_is_a_memory(sheet):
    Path("a.txt").write_text("The cat sleeps.\n=SUM(A1) dogs\n\n42\nThe cat sleeps.\nᎯᎠ ᎩᏟ\n", "utf-8")
    Path("b.html").write_text('<p>A <a href="x">dog</a> runs.<img src="y"></p>')
    flags = ["a.txt", "b.html", "-o", "out/"]
    nmt("translate", MODEL, *flags, "--review", sheet)
    if sheet.endswith("xlsx"):
        book = openpyxl.load_workbook(sheet)
        assert {cell.data_type for column in "AB" for cell in book.active[column]} == {"s"}
        header, *rows = map(list, book.active.values)
    else:
        header, *rows = csv.reader(Path(sheet).read_text("utf-8-sig").splitlines())
        assert not any(cell.startswith("=") for row in rows for cell in row)
    assert header[:7] == ["en", "de", "confidence", "match", "faults", "file", "line"]
    confidences = [float(row[2]) for row in rows]
    assert len(rows) == 4 and confidences == sorted(confidences)
    assert (rows[0][0], confidences[0], rows[0][4], int(rows[0][6])) == ("ᎯᎠ ᎩᏟ", 0, "foreign", 6)

    for number, row in enumerate(rows, 2):
        row[1] = row[0].replace("dog", "Köter").replace("cat", "Mieze")
        if sheet.endswith("xlsx") and "=" not in row[1]:
            book.active.cell(number, 2, row[1])
    if sheet.endswith("xlsx"):
        book.save(sheet)
    else:
        with Path(sheet).open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=";").writerows([header, *rows])
    assert "may hold corrections" in nmt("translate", MODEL, *flags, "--review", sheet, code=2).stderr
    nmt("translate", MODEL, *flags, "--memory", sheet)
    text, page = (path.read_text("utf-8") for path in sorted(Path("out").iterdir()))
    assert text.count("The Mieze sleeps.") == 2 and 'A <a href="x">Köter</a> runs.<img src="y">' in page


def test_a_catalogue_shows_confidence_and_can_have_its_fuzzy_entries_redone():
    doubtful = {
        "msgid": "The cat sleeps.",
        "msgstr": "Alt.",
        "flags": ["fuzzy"],
        "previous_msgid": "The cat.",
    }
    catalogue(
        "de.po",
        "de",
        {"msgid": "A dog runs.", "comment": "Kept."},
        doubtful,
        {"msgid": "Yes", "msgstr": "Ja"},
    )
    nmt("translate", MODEL, "de.po", "-o", "first.po")
    new, old, done = polib.pofile("first.po")
    assert new.comment.startswith("Kept.\nnmt: confidence 0.") and (old.msgstr, old.comment) == ("Alt.", "")

    Path("memory.tsv").write_text("A dog runs.\tWuff.\nYes\tJawohl\n")
    nmt("translate", MODEL, "first.po", "-o", "second.po", "--redo-fuzzy", "--memory", "memory.tsv")
    new, old, done = polib.pofile("second.po")
    assert (new.msgstr, new.comment, new.fuzzy) == ("Wuff.", "Kept.\nnmt: confidence 1.00, match 100%", True)
    assert (
        old.msgstr != "Alt." and old.comment.startswith("nmt: ") and (done.msgstr, done.comment) == ("Ja", "")
    )


def test_xliff_shows_confidence_in_notes():
    Path("memory.tsv").write_text("A dog runs.\tWuff.\n")
    Path("a.xlf").write_text(
        '<xliff version="1.2"><file source-language="en"><body><trans-unit id="1"><source>A dog runs.</source>'
        "<note>Kept.</note></trans-unit></body></file></xliff>"
    )
    segment = "<segment><source>A dog runs.</source></segment>"
    Path("b.xlf").write_text(
        f'<xliff version="2.0" srcLang="en"><file id="f"><unit id="1">{segment * 2}</unit>'
        f'<unit id="2"><notes><note>Kept.</note></notes>{segment}</unit></file></xliff>'
    )
    nmt("translate", MODEL, "a.xlf", "b.xlf", "-o", "out/", "--memory", "memory.tsv")
    first, second = map(ElementTree.parse, sorted(Path("out").iterdir()))
    note = "confidence 1.00, match 100%"
    assert [child.text for child in first.find(".//trans-unit")] == ["A dog runs.", "Wuff.", note, "Kept."]
    assert first.find(".//target").get("state-qualifier") == "exact-match"
    assert [[each.text for each in unit[0]] for unit in second.iter("unit")] == [
        [f"{note}; {note}"],
        [note, "Kept."],
    ]


def test_prepare_sends_corrections_to_the_memory_and_keeps_the_space_of_a_break():
    Path("sheet.csv").write_text(
        "en,de,confidence,match,faults\nA <1>dog</1><3/>runs.,Ein <1>Hund</1><3/>rennt.,,,\n"
    )
    command = "prepare", "sheet.csv", "--tokenizer-from", MODEL, "--out", "data"
    assert "--memory" in nmt(*command, code=2).stderr and not Path("data").exists()
    assert "--memory" in nmt(*command, "--valid-size", "0").stderr
    assert pairs_in("data/train") == [("A dog runs.", "Ein Hund rennt.")]


XLIFF_1 = '<xliff version="1.2"><file><body><trans-unit id="1">{}</trans-unit></body></file></xliff>'
XLIFF_2 = (
    '<xliff version="2.0" srcLang="en"><file id="f"><unit id="1"><segment>{}</segment></unit></file></xliff>'
)
SOURCE = "<source>A dog runs.</source>"


@pytest.mark.parametrize(
    ("suffix", "source", "finished"),
    [
        ("po", 'msgid "A dog runs."\nmsgstr ""\n', 'msgid "A dog runs."\nmsgstr "Von Hand."\n'),
        ("xlf", XLIFF_1.format(SOURCE), XLIFF_1.format(f"{SOURCE}<target>Von Hand.</target>")),
        ("xlf", XLIFF_2.format(SOURCE), XLIFF_2.format(f"{SOURCE}<target>Von Hand.</target>")),
        ("json", '{"a": "A dog runs."}', '{"a": "Von Hand."}'),
    ],
)
def test_a_persons_translation_is_replaced_only_by_force(suffix, source, finished):
    given, output = Path(f"in.{suffix}"), Path(f"out.{suffix}")
    given.write_text(source)
    output.write_text(finished)
    for arguments in ([given], []):
        said = nmt("translate", MODEL, *arguments, "-o", output, stdin="A dog.\n", code=2).stderr
        assert str(output) in said and "--force" in said and output.read_text() == finished
    nmt("translate", MODEL, given, "-o", output, "--force")
    assert "Von Hand" not in output.read_text("utf-8")
    nmt("translate", MODEL, given, "-o", output)


def test_nmts_own_drafts_are_replaced_until_someone_edits_one():
    catalogue("in.po", "de", {"msgid": "A dog runs."}, {"msgid": "Yes", "msgstr": "Ja"})
    command = "translate", MODEL, "in.po", "-o", "out.po"
    nmt(*command)
    Path("memory.tsv").write_text("A dog runs.\tWuff.\n")
    nmt(*command, "--memory", "memory.tsv")
    Path("out.po").write_text(Path("out.po").read_text().replace("Wuff.", "Wau."))
    assert "would lose 1 of" in nmt(*command, code=2).stderr and "Wau." in Path("out.po").read_text()


def test_no_output_replaces_a_sheet_or_any_models_file_and_a_bad_path_is_named_at_once():
    shutil.copytree(MODEL, "other")
    nmt("translate", MODEL, "--review", "sheet.csv", stdin="A dog runs.\n")
    Path("file").touch()
    for flag, path, cause in [
        ("-o", "sheet.csv", "is a sheet"),
        ("-o", "other/weights.safetensors", "is part of the model other"),
        ("-o", "file/out.txt", "cannot be written"),
        ("--review", "file/new.csv", "cannot be written"),
    ]:
        refusal = nmt("translate", MODEL, flag, path, "--force", stdin="A dog runs.\n", code=2)
        assert f"{path} {cause}" in refusal.stderr and not refusal.stdout


def hypotheses(lines, *flags):
    found = nmt("translate", MODEL, "--format", "jsonl", *flags, stdin=lines).stdout
    return [json.loads(line)["hypotheses"][0] for line in found.splitlines()]


def tmx(path, *units):
    unit = '<tu {}><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>'
    Path(path).write_text(f"<tmx><body>{''.join(unit.format(*each) for each in units)}</body></tmx>", "utf-8")


@pytest.mark.parametrize("old", ["old.po", "old.mo"])
def test_a_memory_goes_by_the_context_and_doubts_what_that_does_not_decide(old):
    known = {"verb": "Öffnen", "state": "Offen"}
    catalogue(old, "de", *({"msgctxt": use, "msgid": "Open", "msgstr": text} for use, text in known.items()))
    catalogue("new.po", "de", *({"msgctxt": use, "msgid": "Open"} for use in (*known, "title", None)))
    said = nmt("translate", MODEL, "new.po", "-o", "out.po", "--memory", old).stderr
    found = polib.pofile("out.po")
    assert [entry.msgstr for entry in found[:2]] == ["Öffnen", "Offen"] and "several translations" in said
    sure, doubtful = "nmt: confidence 1.00, match 100%", "nmt: confidence 0.50, match 99%, ambiguous"
    assert [entry.comment for entry in found] == [sure, sure, doubtful, doubtful]


def test_a_memory_goes_by_the_plural_form():
    header = (
        'msgid ""\nmsgstr "Language: de\\nPlural-Forms: nplurals=3; plural=n%10==1 ? 0 : n<5 ? 1 : 2;\\n"\n\n'
    )
    entry = '#, c-format\nmsgid "One dog"\nmsgid_plural "%d dogs"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\nmsgstr[2] "{}"\n'
    forms = ["%d Hund", "%d Hunde", "%d Hunden"]
    Path("old.po").write_text(header + entry.format(*forms))
    Path("new.po").write_text(header + entry.format("", "", ""))
    (found,) = polib.pofile(nmt("translate", MODEL, "new.po", "--memory", "old.po").stdout)
    assert list(found.msgstr_plural.values()) == forms and found.comment.endswith("match 100%")


def test_a_memory_goes_by_the_date_and_then_by_the_order():
    new, old = 'changedate="20260101T000000Z"', 'creationdate="20150101T000000Z"'
    tmx(
        "m.tmx", (new, "Sign in", "Neu"), (old, "Sign in", "Alt"), ("", "Stop", "Halt"), ("", "Stop", "Stopp")
    )
    found = hypotheses("Sign in\nStop\n", "--memory", "m.tmx")
    assert [(each["text"], each["confidence"]) for each in found] == [("Neu", 1), ("Stopp", 0.5)]
    Path("fixes.csv").write_text("en,de\nSign in,Öffnen\nStop,Genug\n", "cp1252")
    flags = "--memory", "m.tmx", "--memory", "fixes.csv", "--encoding", "fixes.csv=cp1252"
    found = hypotheses("Sign in\nStop\n“Ärger”\n", *flags)
    assert [(each["text"], each["confidence"]) for each in found[:2]] == [("Öffnen", 1), ("Genug", 1)]


def test_a_tagged_unit_matches_its_sentence_with_tags_and_without():
    code = '<bpt i="{0}">&lt;{1}&gt;</bpt>{2}<ept i="{0}">&lt;/{1}&gt;</ept>'.format
    source = f"A {code(1, 'b', 'dog')} has {code(2, 'i', 'waited')}."
    tmx("m.tmx", ("", source, f"{code(1, 'i', 'Gewartet')} hat ein {code(2, 'b', 'Köter')}."))
    Path("in.md").write_text("A **dog** has *waited*.\n\nA dog has waited.\n")
    found = nmt("translate", MODEL, "in.md", "--memory", "m.tmx").stdout
    assert found == "*Gewartet* hat ein **Köter**.\n\nGewartet hat ein Köter.\n"


def test_a_sheet_shows_context_and_match_and_only_its_changed_or_approved_rows_count():
    uses = "changed", "approved", "refused", "unread"
    catalogue("new.po", "de", *({"msgctxt": use, "msgid": "The cat sleeps"} for use in uses))
    Path("old.tsv").write_text("The cat sleeps.\tSie pennt.\n")
    nmt("translate", MODEL, "new.po", "--memory", "old.tsv", "--review", "sheet.csv")
    rows = list(csv.DictReader(Path("sheet.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["context"], row["matched"], row["matched_as"]) for row in rows] == [
        (use, "The cat sleeps.", "Sie pennt.") for use in uses
    ]

    def save(columns):
        with Path("sheet.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, columns, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)

    rows[0]["de"], rows[1]["approved"], rows[2]["approved"] = "Sie ruht", "X", "no"
    save(list(rows[0]))
    assert [pair.usage.context for pair in read_corpus("sheet.csv", "en", "de")] == ["changed", "approved"]
    found = polib.pofile(nmt("translate", MODEL, "new.po", "--memory", "sheet.csv").stdout)
    assert [(entry.msgstr, "100%" in entry.comment) for entry in found[:2]] == [
        ("Sie ruht", True),
        ("Sie pennt", True),
    ]
    assert "ambiguous" in found[3].comment

    rows[3]["approved"] = "later"
    save(list(rows[0]))
    with refused("sheet.csv, line 5: 'later'"):
        pairs_in("sheet.csv")
    save(list(rows[0])[:7])
    assert len(pairs_in("sheet.csv")) == 4


@pytest.mark.parametrize("form", [XLIFF_1, XLIFF_2])
def test_an_xliff_draft_that_was_edited_by_hand_is_not_replaced(form):
    Path("a.xlf").write_text(form.format(SOURCE))
    for _ in range(2):
        nmt("translate", MODEL, "a.xlf", "-o", "de.xlf")
    edited = Path("de.xlf").read_text("utf-8").replace("</target>", " Von Hand.</target>")
    Path("de.xlf").write_text(edited, "utf-8")
    assert "a person's work" in nmt("translate", MODEL, "a.xlf", "-o", "de.xlf", code=2).stderr
    assert Path("de.xlf").read_text("utf-8") == edited


def test_an_edited_draft_stays_a_persons_work_when_the_rest_is_filled_in():
    Path("a.pot").write_text('msgid "A dog runs."\nmsgstr ""\n')
    nmt("translate", MODEL, "a.pot", "-o", "de.po")
    catalogue = polib.pofile("de.po")
    catalogue[0].msgstr = "Von Hand."
    catalogue.append(polib.POEntry(msgid="A cat sleeps."))
    catalogue.save()
    nmt("translate", MODEL, "de.po", "-o", "filled.po")
    assert "a person's work" in nmt("translate", MODEL, "a.pot", "-o", "filled.po", code=2).stderr
    assert polib.pofile("filled.po")[0].msgstr == "Von Hand."
