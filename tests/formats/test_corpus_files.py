"""Files as people really have them: each is read rightly, or refused with its cause."""

import datetime
import json
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from corpora import ENGLISH, GERMAN, PAIRS, memory, prepare, read, refused, rows

from nmt.corpus.demo import demo_pairs
from nmt.corpus.sources import builtin_languages, read_corpus


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch, caplog):
    caplog.set_level("WARNING", "nmt")
    monkeypatch.chdir(tmp_path)


def archive(name, members):
    with zipfile.ZipFile(name, "w") as file:
        for member, content in members.items():
            file.writestr(member, content)
    return name


def book(**sheets):
    workbook = openpyxl.Workbook()
    for title, content in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in content:
            sheet.append(row)
    workbook.save("c.xlsx")
    return "c.xlsx"


TABS = rows("{en}\t{de}")


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        (
            "excel.txt",
            ("German\tEnglish\n" + rows("{de}\t{en}")).replace("\n", "\r\n").encode("utf-16"),
            None,
        ),
        ("sep.csv", "sep=;\n" + rows("{en};{de}"), None),
        (
            "title.csv",
            "Words, unit 3;;\n;;\nNr;Deutsch;English (UK)\n" + rows("{n};{de};{en}") + ";;\n",
            None,
        ),
        ("title.tsv", "Unit 3\n\n" + TABS, None),
        ("tabs.csv", TABS, None),
        ("spaced.csv", "en, de\n" + rows('"{en}", "{de}"'), None),
        ("names.csv", "text_de,en_id,text_en\n" + rows("{de},{n},{en}"), None),
        ("flores.tsv", "deu_Latn\teng_Latn\n" + rows("{de}\t{en}"), "en,de"),
        ("roles.csv", "Target text,Source text\n" + rows("{de},{en}"), None),
        ("roles-reversed.csv", "source,target\n" + rows("{de},{en}"), "de,en"),
        ("half.csv", "Translation,English\n" + rows("{de},{en}"), None),
        ("chosen.csv", "Theirs,Ours\n" + rows("{de},{en}"), "ours,theirs"),
        ("langs.csv", "srcLang,tgtLang,src,tgt\n" + rows("de,en-US,{de},{en}") + "en,fr,Yes,Oui\n", None),
        ("codes.tsv", rows("en\tde\t{en}\t{de}"), "3,4"),
        ("joined.tsv", rows("en\tde\n{en}\t{de}"), None),
        ("tatoeba.tsv", rows("{n}\t{de}\t9{n}\t{en}"), "de,en"),
        ("credit.txt", rows("{en}\t{de}\tCC-BY 2.0 by someone"), None),
        ("numbers.tsv", rows("a note\t{de}\t{en}"), "3,2"),
        ("r.tsv", rows('"{en}"\t"{de}"'), None),
        ("fast-align", rows("{en} ||| {de}"), None),
        (
            "anki.txt",
            "#separator:Semicolon\n#html:true\n#deck column:1\n#tags column:4\n"
            + rows('My deck;<b>{en}</b>[sound:a.mp3];"{de}&nbsp;";easy words'),
            None,
        ),
        ("wrapped.json", json.dumps({"data": [{"en": en, "de": de} for en, de in PAIRS]}), None),
        ("keys.txt", rows('{{"b": "{de}", "a": "{en}", "more": [1]}}'), "a,b"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_forms_of_one_file(name, content, columns, caplog):
    assert read(name, content, columns=columns) == PAIRS
    assert not caplog.text or name == "langs.csv"


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Go away.', '"Geh weg.'), *PAIRS, ('Now."', 'Jetzt."')],
        [('"Go away.', "Geh weg."), *PAIRS, ('Now."', "Jetzt.")],
        [('"Go away.', "Geh weg."), *PAIRS, ("Now.", 'Jetzt."')],
        [('"Go away."', '"Geh weg."'), *PAIRS],
        [('"Go," she said.', '"Geh", sagte sie.'), *PAIRS],
        [("English", "Englisch"), ("No", "Nein"), ("NA", "null"), ("12", "zwölf")],
        [("#1 hit", "Hit Nr. 1"), ("source", "Quelle"), *PAIRS],
    ],
)
def test_a_bare_tsv_keeps_every_character(pairs):
    assert read("c.tsv", "".join(f"{en}\t{de}\n" for en, de in pairs)) == pairs


def test_excel_wraps_the_cells_that_hold_a_comma():
    assert read("c.txt", TABS + '"Well, yes."\tNun ja.\n')[-1] == ("Well, yes.", "Nun ja.")


def test_commas_in_sentences_do_not_hide_a_semicolon():
    assert read("c.csv", "Yes, Ann;Ja, Ann\nNo, Ben;Nein, Ben\n")[1] == ("No, Ben", "Nein, Ben")


def test_line_numbers_count_the_lines_within_cells():
    Path("c.csv").write_text('en,de\n"a\nb",c\n\nd,e\n')
    assert [pair.line for pair in read_corpus("c.csv", "en", "de")] == [2, 5]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "en,de\nYes, sir.,Ja.\n", "line 2: 3 cells where 2.*--columns 1,2"),
        ("c.csv", "Yes, sir.,Ja.\nNo, sir.,Nein.\nGo.,Geh.\n", "line 1: 3 cells"),
        ("c.tsv", TABS + "a\tb\tc\n", "line 3: 3 cells"),
        ("c.csv", 'en,de\na,b\n"open,c\nd,e\n', "line 3: a cell opens with a double quote"),
        ("c.tsv", "English\tFrench\n" + TABS, "'English', 'French'.*--columns"),
        ("c.tsv", "key\tours\ttheirs\n" + rows("{n}\t{en}\t{de}"), "'ours', 'theirs'.*--columns"),
        ("c.tsv", "en\tde-DE\tde-CH\na\tb\tc\n", "'de-DE', 'de-CH'.*--columns"),
        ("c.tsv", "English\tFrench\tRef\n" + rows("{en}\t{de}\tp. {n}"), "'French'.*--columns"),
        ("c.tsv", rows("{n}\t{de}"), "no two columns of text.*--columns 1,2"),
        ("c.txt", "Well, yes.\nOh, no.\n", "only one column"),
        ("c.jsonl", '{"en": "a", "de": "b"}\n{"en": "a"\n{"en": "a"}\n', "line 2: not valid JSON"),
        ("c.json", '[{"en": "a", "de": "b"}', "cut short"),
        ("c.json", '{"a": "x", "b": "y"}', "'a', 'b'.*--columns"),
        ("c.json", '{"en": "a", "de": ["b", "c"]}', "line 1: expected one text"),
        ("c.json", '{"en": "a", "de": "\\ud83d"}', "half a character"),
        ("c.json", '{"en": ' + "[" * 40 + "]" * 40 + "}", "limit of 32 levels"),
        ("c.json", "[" * 50_000, "limit of 32 levels"),
        ("c.json", '{"en": "' + "a" * 1_200_000, "limit of 1,000,000"),
        ("c.json", json.dumps({"en": "a" * 100_001, "de": "b"}), "limit of 100,000"),
        ("c.tmx", memory({"en": "a", "nl": "b"}), "'en', 'nl'"),
        ("c.tmx", memory({"en": "a", "de-DE": "b", "de-CH": "c"}), "de-ch.*tgt"),
        ("c.tmx", memory({"en": "a", "de": "b"})[:-9], "cut short"),
        ("c.tmx", memory({"en": "a & b", "de": "b"}), "line 1: not well-formed"),
        ("c.tmx", memory({"en": "<hi>" * 40, "de": "b"}), "limit of 32 levels"),
        ("c.tmx", memory({"en": "&x;", "de": "b"}, prolog='<!DOCTYPE tmx [<!ENTITY x "y">]>'), "never loads"),
        ("c.xml", '<?xml version="1.0"?><resources/>', "not TMX"),
        ("c.sgm", "<srcset>", "Name both files"),
        ("c.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "Office"),
        ("c.xlsx", TABS, "not an .xlsx workbook"),
        ("c.zip", b"PK\x03\x04abc", "damaged or cut short"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_cannot_be_read_is_refused_with_its_cause(name, content, message):
    with refused(f"{name}.*{message}"):
        read(name, content)


def test_columns_that_are_not_there():
    with refused(r"found 'en', 'de'.*'ours'"):
        read("c.tsv", "en\tde\n" + TABS, columns="ours,theirs")
    with refused("two different"):
        read("c.tsv", columns="en")
    with refused("found 'English', 'French'"):
        read("c.tsv", "English\tFrench\n" + TABS, columns="en,de")


def test_doubtful_tables_are_read_with_a_warning(caplog):
    assert read("c.tsv", rows("{en}\t{de}\tsome remark {n}")) == PAIRS
    assert "3 columns of text" in caplog.text
    assert read("c.tsv", TABS + "broken\n", columns="1,2")[-1] == ("broken", "")
    assert "too few cells, the first on line 3" in caplog.text


@pytest.mark.parametrize(
    ("content", "tgt", "warning"),
    [
        ("灯亮着。\tThe lamp is on.\n", "zh", "swapped.*--columns zh,en"),
        (rows("{de}\t{en}"), "de", "swapped.*--columns de,en"),
        ("The lamp is on.\t灯亮着。\n", "de", "not in that language's script"),
        ("Install Visual Studio\t安装 Visual Studio\n", "cmn", None),
    ],
)
def test_swapped_sides(content, tgt, warning, caplog):
    read("c.tsv", content, tgt=tgt)
    assert re.search(warning, caplog.text) if warning else not caplog.text


def test_two_varieties_of_one_language():
    content = "Chinese (Traditional),zh-CN\n燈,灯\n"
    assert read("c.csv", content, src="zh_CN", tgt="zh_TW") == [("灯", "燈")]


def test_json_keeps_numbers_as_written_and_missing_sides_empty():
    content = '{"en": null}\n{"en": 1.50, "de": "1,50"}\n'
    assert read("c.jsonl", content) == [("", ""), ("1.50", "1,50")]


def test_tmx_inline_tags_and_declared_encoding():
    english = '<bpt>&lt;a title="<sub>x</sub>"&gt;</bpt><hi>Hot</hi><ept>x</ept><ph>&lt;br/&gt;</ph>tea'
    prolog = '<?xml version="1.0" encoding="ISO-8859-1"?>'
    content = memory({"fr": "Seul"}, {"en": english, "de": "heiß"}, prolog=prolog)
    assert read("c.tmx", content.encode("latin-1")) == [("Hot tea", "heiß")]


def test_a_dtd_beside_the_tmx_is_not_loaded():
    Path("tmx.dtd").write_text('<!ENTITY x "loaded">')
    prolog = '<!DOCTYPE tmx SYSTEM "tmx.dtd">'
    assert read("c.tmx", memory({"en": "a", "de": "b"}, prolog=prolog)) == [("a", "b")]
    with refused("entity &x;"):
        read("c.tmx", memory({"en": "&x;", "de": "b"}, prolog=prolog))


def test_sgm_segments_are_matched_by_id():
    sgm = '<srcset>\n<DOC docid="d">\n<seg id="1">{}</seg>\n<seg id={}>{}\n</seg></DOC></srcset>'
    Path("t.en.sgm").write_text(sgm.format("R&D <3 &copy", 2, "a &amp; b"))
    Path("t.de.sgm").write_text(sgm.format("F&E", 2, "c"))
    assert read("t") == read("t.en.sgm,t.de.sgm") == [("R&D <3 &copy", "F&E"), ("a & b\n", "c\n")]
    Path("t.de.sgm").write_text(sgm.format("F&E", 3, "c"))
    with refused(r"segment 2 .* segment 3"):
        read("t")


def test_workbook_cells(caplog):
    cells = [(12, "zwölf"), ("#N/A", "x_x000D_"), (datetime.datetime(2020, 1, 2), 0.1 + 0.2), (True, None)]
    found = read(book(Words=[["Title"], [], ["en", "de"], *cells]))
    assert found == [("12", "zwölf"), ("", "x\r"), ("2020-01-02", "0.3"), ("TRUE", "")]
    assert "row 6: a cell is stored as a number, date" in caplog.text


def test_sheets_with_a_header_are_all_read(caplog):
    assert (
        read(book(A=[["en", "de"], PAIRS[0]], Notes=[["x", "y"]], B=[["de", "en"], PAIRS[1][::-1]])) == PAIRS
    )
    assert "left out the sheets 'Notes'" in caplog.text


def test_sheets_without_a_header_must_be_named():
    with refused(r"'A', 'B'.*c\.xlsx/A"):
        read(book(A=PAIRS[:1], B=PAIRS[1:]))
    assert read("c.xlsx/B") == PAIRS[1:]


def test_a_workbook_with_a_dtd_is_refused():
    with zipfile.ZipFile(book(A=PAIRS), "a") as file:
        file.writestr("xl/other.xml", '<!DOCTYPE a [<!ENTITY x "y">]><a>&x;</a>')
    with refused("DTD"):
        read("c.xlsx")


def test_archives_are_read_in_place():
    opus = {"README": "x", "LICENSE": "x", "B.de-en.de": GERMAN, "B.de-en.en": ENGLISH, "B.de-en.xml": "<a/>"}
    mac = {"d/c.TSV": TABS, "__MACOSX/d/._c.TSV": "\0", "d/.DS_Store": "\0", "d/_about.txt": "x"}
    assert read(archive("opus.zip", opus)) == read(archive("MAC.ZIP", mac)) == PAIRS
    assert sorted(path.name for path in Path().iterdir()) == ["MAC.ZIP", "opus.zip"]


def test_an_archive_of_several_corpora_needs_a_choice():
    archive("c.zip", {"a.en": ENGLISH, "a.de": GERMAN, "b.tsv": TABS})
    with refused(r"a\.en, a\.de, b\.tsv.*as in c\.zip/a"):
        read("c.zip")
    assert read("c.zip/a") == read("c.zip/b.tsv") == read("c.zip/a.en,c.zip/a.de") == PAIRS


def test_prefixes():
    Path("a,b.eng").write_text(ENGLISH, "utf-8")
    Path("a,b.DE.txt").write_text(GERMAN + "\n\n", "utf-8")
    assert read("a,b") == read("a,b.eng,a,b.DE.txt") == PAIRS
    with refused(r"a,b\.fr\. There is only a,b\.DE\.txt, a,b\.eng"):
        read("a,b", tgt="fr")
    Path("a,b.DE.txt").write_text(GERMAN + "\nmehr\n", "utf-8")
    with refused(r"eng has 2 lines and .*txt has 4"):
        read("a,b")


def test_the_demo_reads_both_ways_and_gives_way_to_the_users_files():
    assert read("demo", src="de", tgt="en", split="test") == [pair[::-1] for pair in demo_pairs("test")]
    with refused("en, de"):
        read("demo", tgt="zh")
    assert builtin_languages("demo") == ("en", "de")
    Path("demo.en").write_text(ENGLISH, "utf-8")
    Path("demo.de").write_text(GERMAN, "utf-8")
    assert builtin_languages("demo") is None
    assert read("demo") == PAIRS


def test_prepare_takes_the_encoding_and_the_columns():
    Path("c.csv").write_bytes("灯亮着。;The lamp is on.\r\n".encode("gb18030"))
    with refused(r"c\.csv, line 1"):
        prepare("c.csv", tgt="zh")
    assert not Path("out").exists()
    prepare("c.csv", tgt="zh", encoding="gb18030", columns="zh,en")
    assert Path("out/train.zh").read_text("utf-8") == "灯亮着。\n"


def test_a_blank_last_line_does_not_hide_a_missing_one():
    Path("c.en").write_text("One.\nThree.\n\n")
    Path("c.de").write_text("Eins.\nZwei.\nDrei.\n\n")
    with refused(r"3 lines.*has 4"):
        read("c")


@pytest.mark.parametrize("first", ["English", "text"])
def test_a_column_of_provenance_is_not_taken_for_the_source(first):
    content = f"{first},Translation,Source\n" + rows("{en},{de},Wikipedia")
    with refused(f"--columns '{first},Translation'"):
        read("c.csv", content)
    assert read("c.csv", columns=f"{first},Translation") == PAIRS


def test_row_numbers_are_not_indonesian():
    assert read("c.csv", "id,english,indonesian\n" + rows("{n},{en},{de}"), tgt="id") == PAIRS
    assert read("c.csv", "en,id\n" + rows("{en},{de}"), tgt="id") == PAIRS


def test_rows_that_name_their_own_languages():
    content = "eng\tcmn_Hans\tTea is cold.\t茶凉了。\ncmn_Hant\teng\t我來了。\tI am coming.\n"
    with refused("--columns"):
        read("c.tsv", content, "zh", "en")
    with refused("column 1 holds a few labels, such as 'eng'.*--columns"):
        read("c.tsv", content * 6, "zh", "en")
    found = read("c.tsv", "src_lang\ttgt_lang\tsrc\ttgt\n" + content, "zh", "en")
    assert found == [("茶凉了。", "Tea is cold."), ("我來了。", "I am coming.")]


def test_rows_that_end_in_two_carriage_returns():
    assert read("c.csv", 'en,de\r\r\n"Hi, you","Hallo, du"\r\r\n') == [("Hi, you", "Hallo, du")]


def test_force_spares_an_archive_that_is_being_read():
    Path("c.tsv").write_text(rows("{en}\t{de}"), encoding="utf-8")
    prepare("c.tsv")
    archive("out/raw.zip", {"train.en": ENGLISH, "train.de": GERMAN})
    with refused("holds the input"):
        prepare("out/raw.zip/train", force=True)
    assert Path("out/raw.zip").exists()
