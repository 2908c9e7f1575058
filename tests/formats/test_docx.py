"""Word documents. Capitals stand in for a translation, and python-docx opens the result."""

import io
import zipfile
from collections import Counter
from random import Random

import docx
import pytest
from documents import by_model, capitals, identity, read, saying, shuffling, sketches, through, with_text
from lxml import etree
from runs import translator_of

from nmt.errors import NmtError
from nmt.formats.documents import docx as docx_format

NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
W = f"{{{NAMESPACE}}}"
ROOTS = {"document": "document", "header": "hdr", "footer": "ftr"}
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def package(body, prologue="", **parts):
    """The other parts are named for their kinds."""
    stream = io.BytesIO()
    types = (
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    )
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for kind, content in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            root = ROOTS.get(kind, kind)
            archive.writestr(
                f"word/{kind}.xml", f'{prologue}<w:{root} xmlns:w="{NAMESPACE}">{content}</w:{root}>'
            )
            content_type = f"application/vnd.openxmlformats-officedocument.wordprocessingml.{kind}"
            suffix = ".main+xml" if kind == "document" else "+xml"
            types += f'<Override PartName="/word/{kind}.xml" ContentType="{content_type}{suffix}"/>'
        schemas = "http://schemas.openxmlformats.org/package/2006"
        relation = f'<Relationship Id="r1" Type="{RELATIONS}/officeDocument" Target="word/document.xml"/>'
        archive.writestr("[Content_Types].xml", f'<Types xmlns="{schemas}/content-types">{types}</Types>')
        archive.writestr(
            "_rels/.rels", f'<Relationships xmlns="{schemas}/relationships">{relation}</Relationships>'
        )
        archive.writestr("word/media/a.png", b"\x89PNG")
    return stream.getvalue()


def files_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def part_of(content, kind="document"):
    return etree.fromstring(files_of(content)[f"word/{kind}.xml"])


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*content):
    return f"<w:p>{''.join(content)}</w:p>"


def field_mark(kind):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


def field(instruction, result):
    start = (
        f"{field_mark('begin')}<w:r><w:instrText>{instruction}</w:instrText></w:r>{field_mark('separate')}"
    )
    return start + result + field_mark("end")


BOLD = "<w:b/>"
NOTE = '<w:r><w:footnoteReference w:id="1"/></w:r>'
BOOKMARK = f'<w:bookmarkStart w:id="0" w:name="a"/>{run("marked ")}<w:bookmarkEnd w:id="0"/>'
LINK = f'<w:hyperlink w:anchor="a">{run("a ", "<w:i/>")}{run("link", "<w:i/>")}</w:hyperlink>'
CHANGE = f'<w:del w:id="1"><w:r><w:delText>old</w:delText></w:r></w:del><w:ins w:id="2">{run("new")}</w:ins>'
BOX = f"<w:r><w:t>by </w:t><w:pict><w:txbxContent>{paragraph(run('a box'))}</w:txbxContent></w:pict></w:r>"
CONTROL = f'<w:sdt><w:sdtPr><w:id w:val="5"/></w:sdtPr><w:sdtContent>{run("a name")}</w:sdtContent></w:sdt>'
TAB = "<w:r><w:t>left</w:t><w:tab/><w:t>right</w:t></w:r>"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ([run("A d"), '<w:proofErr w:type="spellStart"/>', run("og", '<w:lang w:val="en-GB"/>')], ["A dog"]),
        ([run("It is a "), run("do", BOLD), NOTE, run("g", BOLD), NOTE], ["It is a ‹do°g›°"]),
        ([run("All bold", BOLD)], ["All bold"]),
        ([run("A "), BOOKMARK, LINK, CHANGE, CONTROL], ["A °marked °‹a link›°‹new›‹a name›"]),
        ([run("See "), field("REF a", run("Table 1")), field(" HYPERLINK a", run("this"))], ["See ▪‹this›"]),
        ([field("TOC", TAB).removesuffix(field_mark("end"))], ["left¦right"]),
        ([BOX, run("it")], ["by °it", "a box"]),
        ([run("Type "), run("make", '<w:rStyle w:val="VerbatimChar"/>')], ["Type ▪"]),
        ([run("12")], []),
    ],
)
def test_a_paragraph_is_one_unit(content, expected):
    assert sketches("docx", package(paragraph(*content))) == expected


def test_what_is_computed_hidden_or_locked_stays_and_is_counted():
    start, end = field("BIBLIOGRAPHY", "|").split("|")
    lock = '<w:sdtPr><w:lock w:val="contentLocked"/></w:sdtPr>'
    body = [
        paragraph(run("See "), start, run("Brown")),
        paragraph(field("HYPERLINK a", run("White"))),
        paragraph(end, run("a"), run(" secret", "<w:vanish/>"), run(" dog", '<w:vanish w:val="0"/>')),
        paragraph(run("a note", '<w:rStyle w:val="Quiet"/>')),
        f"<w:sdt>{lock}<w:sdtContent>{paragraph(run('terms'))}</w:sdtContent></w:sdt>",
        paragraph(run("Name: "), field("FORMTEXT", run("a cat"))),
    ]
    source = package("".join(body), styles='<w:style w:styleId="Quiet"><w:rPr><w:vanish/></w:rPr></w:style>')
    written = [text.text for text in part_of(through("docx", source, capitals)).iter(f"{W}t")]
    assert written == ["SEE ", "Brown", "White", "A", " secret", " DOG", "a note", "terms", "NAME: ", "A CAT"]
    assert +read("docx", source).left == {"computed": 2, "hidden": 2, "marked to stay": 1}


def test_a_drop_cap_is_the_first_letter_of_its_paragraph():
    source = package(
        paragraph('<w:pPr><w:framePr w:dropCap="drop"/></w:pPr>', run("T")) + paragraph(run("wo"))
    )
    assert sketches("docx", source) == ["Two"]
    assert list(part_of(through("docx", source, saying("Zwei"))).itertext()) == ["Z", "wei"]
    assert files_of(through("docx", source, identity)) == files_of(source)


def test_a_footnotes_mark_stays_out_of_a_link():
    written = through("docx", package(paragraph(LINK, run(" dog"), NOTE)), saying(0, "Hund", 2, "link", 1))
    assert [each.tag for each in part_of(written).find(f".//{W}p")] == [f"{W}hyperlink", f"{W}r"]


def test_formatting_follows_its_words():
    source = package(
        paragraph('<w:pPr><w:jc w:val="center"/></w:pPr>', run("A "), run("red", BOLD), run(" dog "), LINK)
    )
    written = through("docx", source, saying(2, "Lien", 3, " <chien>\x01 ", 0, "rouge", 1))
    (only,) = docx.Document(io.BytesIO(written)).paragraphs
    assert (only.text, only.alignment) == ("Lien <chien> rouge", 1)
    assert [(each.text, each.bold) for each in only.runs] == [(" <chien> ", None), ("rouge", True)]
    assert [(each.text, each.italic) for each in only.hyperlinks[0].runs] == [("Lien", True)]


def test_every_story_is_translated_and_no_other_part_changes():
    text = paragraph(run("a dog"))
    stories = dict.fromkeys(("header", "footer", "footnotes", "endnotes"), text)
    source = package(
        f"<w:tbl><w:tr><w:tc>{text}</w:tc></w:tr></w:tbl>{paragraph(BOX)}", comments=text, **stories
    )
    assert files_of(through("docx", source, identity)) == files_of(source)
    written = through("docx", source, capitals)
    assert list(part_of(written).itertext()) == ["A DOG", "BY ", "A BOX"]
    assert [list(part_of(written, kind).itertext()) for kind in stories] == [["A DOG"]] * 4
    same = [name for name, content in files_of(written).items() if content == files_of(source)[name]]
    assert same == ["word/comments.xml", "[Content_Types].xml", "_rels/.rels", "word/media/a.png"]


@pytest.mark.parametrize(
    ("target", "attribute", "tag"),
    [("deu", "val", "de-DE"), ("zh-Hant", "eastAsia", "zh-TW"), ("he", "bidi", "he-IL")],
)
def test_the_proofing_language_is_the_targets(target, attribute, tag):
    source = package(paragraph(run("a", '<w:lang w:val="en-US"/>')), styles="<w:style/>")
    written = through("docx", source, capitals, ("en", target))
    default = part_of(written, "styles")[0].find(f"{W}rPrDefault/{W}rPr/{W}lang")
    assert default.get(W + attribute) == part_of(written).find(f".//{W}lang").get(W + attribute) == tag


def test_paragraphs_run_in_the_targets_direction():
    source = package(paragraph("<w:pPr><w:keepNext/><w:jc/></w:pPr>", run("a", "<w:b/><w:lang/>")))
    hebrew = through("docx", source, with_text(lambda _: "כלב"), ("en", "he"))
    names = [each.tag.removeprefix(W) for each in part_of(hebrew).find(f".//{W}p").iter()]
    assert names == ["p", "pPr", "keepNext", "bidi", "jc", "r", "rPr", "b", "bCs", "rtl", "lang", "t"]
    english = through("docx", hebrew, with_text(lambda _: "dog"), ("he", "en"))
    for content, value in ((hebrew, "1"), (english, "0")):
        assert [each.get(W + "val") for each in part_of(content).iter(W + "bidi", W + "rtl")] == [value] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"A dog", "not a zip"),
        (b"\xd0\xcf\x11\xe0", "password-protected"),
        (package("")[:-30], "damaged"),
        (package("<w:p>"), "word/document.xml is damaged"),
        (package("&a;", prologue='<!DOCTYPE a [<!ENTITY a "b">]>'), "DOCTYPE"),
        (b"PK\x05\x06" + bytes(18), "no part with Word's text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_word_document_is_refused(content, message):
    with pytest.raises(NmtError, match=message):
        read("docx", content)


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_XML_BYTES"])
def test_a_document_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(docx_format, limit, 1 << 20)
    with pytest.raises(NmtError, match=r"unpacks to 2 MiB.*the limit is 1 MiB"):
        read("docx", package(" " * (2 << 20)))


CONTENT = [
    run("A dog runs. "), run("big ", BOLD), run("red ", "<w:i/>"), run(" "), NOTE, BOOKMARK, LINK, CHANGE, BOX, CONTROL,
    TAB, field("PAGE", run("1")), field("HYPERLINK a", run("here")), "<w:r><w:sym/></w:r>",
]  # fmt: skip


def markup_of(content):
    """All but the runs and their formatting, and the order of the fields' parts."""
    body = docx.Document(io.BytesIO(content)).element.body
    assert all(each.getparent().tag == W + "r" for each in body.iter(W + "t", W + "fldChar", W + "tab"))
    marks = [each.get(W + "fldCharType") for each in body.iter(W + "fldChar")]
    assert marks == ["begin", "separate", "end"] * (len(marks) // 3)
    return Counter(
        (each.tag, each.text if each.tag in (W + "instrText", W + "delText") else "", *each.items())
        for each in body.iter()
        if each.tag not in (W + "r", W + "t", W + "rPr") and each.getparent().tag != W + "rPr"
    )


def test_markup_survives_any_translation(untrained):
    model = by_model(translator_of(untrained()))
    for seed in range(60):
        random = Random(seed)
        source = package(paragraph(*random.choices(CONTENT, k=8)))
        assert files_of(through("docx", source, identity)) == files_of(source)
        assert markup_of(through("docx", source, model if seed < 10 else shuffling(seed))) == markup_of(
            source
        )
