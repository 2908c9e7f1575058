"""Corpora that are easy to misread in silence."""

import io
import json
import tarfile
from pathlib import Path

import openpyxl
import pytest
from corpora import ENGLISH, GERMAN, PAIRS, memory, read, refused, rows

from nmt.errors import NmtError
from nmt.text import normalize

pytestmark = pytest.mark.usefixtures("in_tmp_path")
RECORDS = [{"en": en, "de": de} for en, de in PAIRS]
XLIFF_1 = (
    '<xliff version="1.2"><file source-language="en-US" target-language="de"><body>{}</body></file></xliff>'
)
XLIFF_2 = (
    '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de" trgLang="en"><file>{}</file></xliff>'
)
PO_HEAD = 'msgid ""\nmsgstr "Language: de\\n"\n\n'
MANY = [(f"Sentence number {n} is here.", f"Satz Nummer {n} ist hier.") for n in range(30)]


def two_files(first, second):
    Path("c.en").write_text(first, "utf-8")
    Path("c.de").write_text(second, "utf-8")
    return read("c")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "c.xlf",
            XLIFF_1.format(
                rows(
                    "<trans-unit><source><g>{en}</g></source><target>{de}</target>"
                    "<alt-trans><target>No.</target></alt-trans></trans-unit>"
                )
                + '<trans-unit><source>Open</source><target state="new">Open</target></trans-unit>'
                + "<trans-unit><source>Close</source></trans-unit>"
            ),
        ),
        (
            "c.xml",
            XLIFF_2.format(
                rows("<unit><segment><source>{de}</source><target>{en}</target></segment></unit>")
            ),
        ),
        (
            "c.po",
            PO_HEAD
            + rows('msgid "{en}"\nmsgstr "{de}"\n')
            + '#, fuzzy\nmsgid "A"\nmsgstr "B"\n\nmsgid "C"\nmsgstr ""\n',
        ),
        (
            "plural.po",
            PO_HEAD
            + 'msgid "{0}"\nmsgid_plural "{2}"\nmsgstr[0] "{1}"\nmsgstr[1] "{3}"\n'.format(
                *PAIRS[0], *PAIRS[1]
            ),
        ),
        (
            "zero.po",
            'msgid ""\nmsgstr "Language: de\\nPlural-Forms: nplurals=2; plural=(n == 1);\\n"\n\n'
            + 'msgid "{0}"\nmsgid_plural "{2}"\nmsgstr[0] "{3}"\nmsgstr[1] "{1}"\n'.format(
                *PAIRS[0], *PAIRS[1]
            ),
        ),
        (
            "wmt.xml",
            "<dataset><doc><src lang='en'><p>" + rows("<seg id='{n}'>{en}</seg>") + "</p></src>"
            "<hyp lang='de'>" + rows("<seg id='{n}'>Falsch.</seg>") + "</hyp>"
            "<ref lang='de'>" + rows("<seg id='{n}'>{de}</seg>") + "</ref>"
            "<ref lang='de'>" + rows("<seg id='{n}'>Anders.</seg>") + "</ref></doc></dataset>",
        ),
        ("before.json", json.dumps({"version": 2, "tags": ["a"], "info": {"by": "x"}, "sentences": RECORDS})),
        ("after.json", json.dumps({"data": RECORDS, "count": 2}, indent=2)),
        ("joined.csv", "\ufeffen,de\n{},{}\n\ufeffde,en\n{},{}\n".format(*PAIRS[0], *PAIRS[1][::-1])),
        ("renamed.csv", "en,de\n{},{}\nEnglish,German\n{},{}\n".format(*PAIRS[0], *PAIRS[1])),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_read_rightly(name, content):
    assert read(name, content) == PAIRS


@pytest.mark.parametrize(
    ("header", "code"),
    [("Luganda", "lg"), ("lug_Latn", "lg"), ("Dinka", "din"), ("Tigrinya", "ti"), ("Wolof", "wol")],
)
def test_a_header_in_any_language_of_iso_639(header, code):
    assert read("c.csv", f"{header},English\n" + rows("{de},{en}"), tgt=code) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.csv", "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "git lfs pull"),
        ("c.csv", "source,translation\n" + "".join(f"web,{de}\n" for _, de in MANY), "labels"),
        ("c.csv", "en,de,note\n" + rows("{en},{de},") + "Yes, please.,Ja.,\n", "line 4"),
        ("c.json", json.dumps({"train": RECORDS, "test": RECORDS}), "second list"),
        ("c.po", PO_HEAD.replace("de", "fr") + 'msgid "A"\nmsgstr "B"\n', "into 'fr'"),
        ("c.po", PO_HEAD + 'msgid "A\nmsgstr "B"\n', "line 4"),
        ("c.srt", rows("{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{en}\n"), "subtitles"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_refused_with_the_cause(name, content, cause):
    with refused(cause):
        read(name, content)


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " ||| "])
@pytest.mark.parametrize(
    ("header", "after"),
    [
        ("en,de,", ","),
        ("en,de,note", ","),
        ("en,de,note,tag", ",,"),
        ("en,de,n,tag", ",7,"),
        ("en,de", ",,"),
        ("", ",,"),
    ],
)
@pytest.mark.parametrize("cut", ["Yes,please.,Ja.", "Yes.,Ja,bitte."])
def test_one_separator_too_many_is_refused_whatever_columns_follow(separator, header, after, cut):
    sound = "".join(f"{en},{de}{after}\n" for en, de in MANY[:5])
    assert read("c.csv", f"{header}\n{sound}".replace(",", separator)) == MANY[:5]
    with refused("line 7: .* cut at a separator"):
        read("c.csv", f"{header}\n{sound}{cut}{after}\n".replace(",", separator))


@pytest.mark.parametrize(
    "content",
    [
        "en,de,\n" + rows("{en},{de},") + "Yes.,Ja, bitte.\n",
        "en,de,note\n" + rows("{en},{de}") + "Yes.,Ja, bitte.\n",
        "en,de\n" + rows("{en},{de}") + "Yes, please.,\n",
        "en,de,note\n" + rows("{en},{de} Ja, bitte.,") + "Yes.,Ja, bitte.,\n",
    ],
)
def test_a_comma_in_a_sentence_is_known_by_the_space_after_it(content):
    with refused("cut at a separator"):
        read("c.csv", content)


@pytest.mark.parametrize("last", ["Yes.,Ja.,a note", "Yes.,Ja.,,,", 'Yes.,Ja.,"a, b"'])
def test_ragged_rows_whose_text_is_whole_are_read(last):
    assert read("c.csv", "en,de,note\n" + rows("{en},{de}") + last) == [*PAIRS, ("Yes.", "Ja.")]


@pytest.mark.parametrize("broken", ["Yes\nplease.\tJa.", "Yes.\tJa\nbitte."])
def test_a_sentence_over_two_lines_is_refused_and_a_footnote_is_not(broken):
    with refused("too few cells"):
        read("c.tsv", f"en\tde\n{broken}\n" + rows("{en}\t{de}"))
    assert read("c.tsv", rows("{en}\t{de}") + "\nTwo rows in all\n") == [*PAIRS, ("Two rows in all", "")]


@pytest.mark.parametrize(
    ("header", "body", "tgt"),
    [
        ("Ours,Theirs", PAIRS, "de"),
        ("col_a,Final version", PAIRS, "de"),
        ("Word,Meaning", [("dog", "Hund")], "de"),
        ("lang1,lang2", [("dog", "Hund")], "de"),
        ("Ours,Theirs", [("dog", "狗"), ("cat", "猫")], "zh"),
    ],
)
def test_an_unknown_header_is_not_read_as_a_pair(header, body, tgt):
    with refused("line 1: found .*--columns"):
        read("c.csv", "\n".join([header, *map(",".join, body)]), tgt=tgt)
    assert read("c.csv", tgt=tgt, columns=header) == body


def test_columns_by_number_leave_out_a_sure_header_and_keep_a_title():
    assert read("c.csv", "key,ours,theirs\n" + rows("{n},{en},{de}"), columns="2,3") == PAIRS
    assert read("c.csv", "Preface,Vorwort\n" + rows("{en},{de}"), columns="1,2") == [
        ("Preface", "Vorwort"),
        *PAIRS,
    ]


def test_pairs_above_the_header_are_not_lost():
    with refused("line 1: there are rows of text above the header"):
        read("c.csv", rows("{en},{de}") + "English,German\nYes.,Ja.\n")
    assert read("c.csv", "By,Ann\nFor,Ben\n\nEnglish,German\n" + rows("{en},{de}")) == PAIRS


def test_ids_are_not_a_side_unless_they_are_chosen():
    with refused("no two columns of text"):
        read("c.tsv", "".join(f"{number}\t{de}\n" for number, (_, de) in enumerate(MANY)))
    assert read("c.tsv", columns="1,2")[0] == ("0", MANY[0][1])


def test_a_column_of_labels_is_not_a_side():
    with refused("column 1 holds a few labels.*--columns"):
        read("c.tsv", "".join(f"{('news', 'law')[len(en) % 2]}\t{en}\t{de}\n" for en, de in MANY))
    assert read("c.tsv", columns="2,3") == MANY
    assert read("c.tsv", "Yes\tJa\n" * 12) == [("Yes", "Ja")] * 12


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"lamp": "on", "you": "late"}, indent=1),
        '<?xml version="1.0"?>\n' + XLIFF_1.format("\n"),
        rows("{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{en}\n"),
        PO_HEAD,
    ],
)
def test_two_structured_files_are_not_lines_of_sentences(content):
    with refused("lines are not sentences"):
        two_files(content, content)


def test_ids_and_talk_tags_are_left_out():
    assert two_files(rows("s{n}\t{en}"), rows("s{n}\t{de}")) == PAIRS
    with refused("'s1' and 't1'"):
        two_files(rows("s{n}\t{en}"), rows("t{n}\t{de}"))
    talk = "<url>https://example.org/1</url>\n<talkid>1</talkid>\n"
    assert two_files(talk + ENGLISH, talk + GERMAN) == PAIRS


def test_inline_codes():
    source = 'Hi <ph>{0}</ph>,<ph type="lb"/>be <bpt>&lt;b&gt;</bpt>good<ept>&lt;/b&gt;</ept><ph>&lt;br/&gt;</ph>now'
    assert read("c.tmx", memory({"en": source, "de": "x"})) == [("Hi {0}, be good now", "x")]


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:xz"])
def test_tar(mode):
    with tarfile.open("c.tar", mode) as archive:
        for name, text in {"./c/README": "Hello\n", "./c/train.de": GERMAN, "./c/train.en": ENGLISH}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    assert read("c.tar") == read("c.tar/c/train") == PAIRS
    with pytest.raises(NmtError):
        read("cut.tar", Path("c.tar").read_bytes()[: 2570 if mode == "w" else 150])


def test_a_literal_percent_sign_and_a_stray_cell():
    workbook = openpyxl.Workbook()
    for row in [("en", "de"), *PAIRS, (15, 0.15)]:
        workbook.active.append(row)
    workbook.active["A4"].number_format, workbook.active["B4"].number_format = '0"%"', "0%"
    workbook.active["XFD1048576"] = " "
    workbook.save("c.xlsx")
    assert read("c.xlsx") == [*PAIRS, ("15%", "15%")]


def test_parquet_with_nanoseconds():
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pyarrow.Table.from_pylist(RECORDS).append_column(
        "at", pyarrow.array([1, 2], pyarrow.timestamp("ns"))
    )
    parquet.write_table(table, "c.parquet")
    assert read("c.parquet") == PAIRS


def test_a_narrow_space_stays_only_before_a_mongolian_suffix():
    assert normalize("ᠮᠣᠩᠭᠣᠯ\u202fᠤᠨ  oui\u202f!") == "ᠮᠣᠩᠭᠣᠯ\u202fᠤᠨ oui !"
