"""Translating XLIFF 1.2 and 2."""

from xml.etree import ElementTree

import pytest
from documents import by_model, capitals, identity, read, saying, shuffling, sketches, texts, through

from nmt import NmtError, Translator
from nmt.formats.documents.units import Role

STATE = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
PREVIOUS = '<alt-trans alttranstype="previous-version"><target>a</target></alt-trans>'
SOURCES_1 = [
    'A <g id="1">red <g id="2" ctype="a>b">dog</g></g> &amp; a <x id="3"/> é<x ctype="lb"/>cat',
    '<bpt id="1">&lt;b></bpt>A <g id="2">dog<ept id="1">&lt;/b></ept> has</g> <ph id="3">%s</ph> or <ph id="4">%d</ph>',
    '<mrk mtype="seg" mid="1">A dog.</mrk> <mrk mtype="seg" mid="2">A <mrk mtype="protected">cat</mrk>.</mrk>',
    "<![CDATA[A <b>dog</b> & a cat]]>",
]
SOURCES_2 = [
    'A <pc id="1">dog</pc> <sc id="2"/>sees <ph id="3" equiv="{0}"/><ec startRef="2"/><cp hex="0001"/>.'
]


def version_1(body, languages='source-language="en-US" target-language="de"'):
    namespace = "urn:oasis:names:tc:xliff:document:1.2"
    return f'<xliff version="1.2" xmlns="{namespace}"><file {languages}><body>{body}</body></file></xliff>'


def version_2(body):
    namespace = "urn:oasis:names:tc:xliff:document:2.0"
    return f'<xliff version="2.0" xmlns="{namespace}" srcLang="en"><file id="f">{body}</file></xliff>'


def unit(source, rest=""):
    return f"<trans-unit><source>{source}</source>{rest}</trans-unit>"


def codes(element):
    inner = list(element.iter())[1:]
    return sorted(
        (each.tag, each.items(), each.text if each.tag.endswith(("pt", "ph")) else "") for each in inner
    )


def test_open_units_get_a_target_and_all_else_stays():
    kept = (
        unit("é", '<target state="final"/>')
        + unit("cat", "<target>Katze</target><alt-trans><source>dog</source></alt-trans>")
        + f'<!-- a "<b> note --><?tool a > b?><group translate="no">{unit("dog")}</group>'
    )
    before = (
        "<trans-unit id='1'>\r\n <source>a <g id='1'>dog</g></source>\r\n <note>b</note></trans-unit>"
        + unit("a &lt;", '<target xml:lang="de" state="new">a</target>')
        + unit("b", "<seg-source><mrk mtype='seg'>b</mrk></seg-source><target/>")
    )
    after = (
        f"<trans-unit id='1'>\r\n <source>a <g id='1'>dog</g></source>\r\n <target {STATE}>A <g id='1'>DOG</g></target>"
        "\r\n <note>b</note></trans-unit>"
        + unit("a &lt;", f'<target xml:lang="de" {STATE}>A &lt;</target>{PREVIOUS}')
        + unit(
            "b",
            f"<seg-source><mrk mtype='seg'>b</mrk></seg-source><target {STATE}><mrk mtype='seg'>B</mrk></target>",
        )
    )
    assert through("xlf", version_1(kept + before), capitals) == version_1(kept + after)
    assert through("xlf", version_1(kept + after), shuffling(0)) == version_1(kept + after)


def segments(*texts):
    return " ".join(f'<mrk mtype="seg" mid="{mid}">{text}</mrk>' for mid, text in enumerate(texts))


@pytest.mark.parametrize("state", ["", ' state="needs-translation"', ' state="translated"'])
def test_each_segment_is_open_finished_or_locked_by_itself(state):
    source = f"<seg-source>{segments('a dog', 'a cat', 'a hen')}</seg-source>"
    locks = '<sdl:seg-defs xmlns:sdl="s"><sdl:seg id="2" locked="true"/></sdl:seg-defs>'
    content = version_1(unit("a", f"{source}<target{state}>{segments('Köter', '', '')}</target>{locks}"))
    written = through("xlf", content, capitals)
    assert f"<target {STATE}>{segments('Köter', 'A CAT', '')}</target><sdl" in written
    assert read("xlf", content).left == {"finished": 1, "marked to stay": 1}
    assert not read("xlf", written).units


def test_a_target_that_is_not_cut_as_its_source_is_stays():
    rest = f"<seg-source>{segments('a dog', 'a cat')}</seg-source><target>Köter und Katze</target>"
    assert not read("xlf", version_1(unit("a", rest))).units


def test_in_version_2_a_copy_with_no_state_is_open_and_protection_spans_segments():
    sources = ['a <sm id="m" translate="no"/>dog', "cat", 'hen<em startRef="m"/> runs']
    body = "".join(f"<segment><source>{each}</source><target>{each}</target></segment>" for each in sources)
    written = ElementTree.fromstring(through("xlf", version_2(f"<unit>{body}</unit>"), capitals))
    targets = ["".join(each.itertext()) for each in written.iterfind(".//{*}target")]
    assert targets == ["A dog", "cat", "hen RUNS"]


def test_a_width_is_inherited_and_counts_only_in_a_unit_that_can_be_measured():
    body = f'<group maxwidth="3" size-unit="char">{unit("a")}</group><group maxwidth="3">{unit("a")}</group>'
    in_characters, in_pixels = read("xlf", version_1(body)).units
    assert (in_characters.fits("ähm"), in_characters.fits("Hund"), in_pixels.fits) == (True, False, None)


def test_a_script_in_escaped_html_is_no_prose():
    source = "<![CDATA[<p>a dog</p><script>new dog(red);</script>]]>"
    assert sketches("xlf", version_1(unit(source))) == ["a dog"]


def test_a_source_of_codes_alone_fills_an_empty_target():
    assert f"<target {STATE}><x/></target>" in through("xlf", version_1(unit("<x/>", "<target/>")), identity)


def test_version_2_has_its_state_on_the_segment():
    kept = '<unit id="1"><segment><source>cat</source><target>Katze</target></segment></unit>'
    before = '<unit id="2"><segment state="initial"><source>dog</source><target>dog</target></segment></unit>'
    after = before.replace('"initial"', '"translated" subState="nmt:machine-translation"').replace(
        "t>dog", "t>DOG"
    )
    expected = version_2(kept + after).replace('srcLang="en"', 'srcLang="en" trgLang="de"')
    assert through("xlf", version_2(kept + before), capitals) == expected


def test_the_encoding_and_the_target_language_are_declared():
    content = '<?xml version="1.0" encoding="ISO-8859-1"?>' + version_1(unit("café"), 'source-language="en"')
    expected = version_1(
        unit("café", f"<target {STATE}>CAFÉ</target>"), 'source-language="en" target-language="de"'
    )
    assert (
        through("xlf", content.encode("latin-1"), capitals)
        == '<?xml version="1.0" encoding="UTF-8"?>' + expected
    )


@pytest.mark.parametrize(
    "content",
    [
        version_1("".join(map(unit, SOURCES_1)), 'source-language="en"'),
        version_2("".join(f"<unit><segment><source>{each}</source></segment></unit>" for each in SOURCES_2)),
    ],
    ids=["1.2", "2"],
)
def test_every_target_has_its_sources_codes(content, untrained):
    written = [through("xlf", content, translate) for translate in (identity, *map(shuffling, range(20)))]
    written.append(through("xlf", content, by_model(Translator.load(untrained(), device="cpu"))))
    for each in written:
        root = ElementTree.fromstring(each)
        assert list(map(codes, root.iterfind(".//{*}target"))) == list(
            map(codes, root.iterfind(".//{*}source"))
        )
    root = ElementTree.fromstring(written[0])
    for source, target in zip(root.iterfind(".//{*}source"), root.iterfind(".//{*}target"), strict=True):
        assert list(target.itertext()) == list(source.itertext())


def test_codes_that_stand_for_a_pair_of_tags_are_a_pair():
    source = '<x id="START_LINK_1"/>a<x id="CLOSE_LINK"/><ph>&lt;b></ph>b<ph>&lt;/b></ph><ph>%s</ph>'
    found = [
        part for part in read("xlf", version_1(unit(source))).units[0].parts if not isinstance(part, str)
    ]
    assert [code.role for code in found] == [Role.OPEN, Role.CLOSE, Role.OPEN, Role.CLOSE, Role.WORD]
    assert (found[-1].text, found[-1].ordered) == ("%s", True)


def test_a_code_is_what_its_original_data_says():
    originals = enumerate(["&lt;br/>", "&lt;b>", "&lt;/b>"])
    table = "".join(f'<data id="{number}">{original}</data>' for number, original in originals)
    source = 'A dog<ph dataRef="0"/>A <ph dataRef="1"/>red<ph dataRef="2"/> cat'
    body = f"<unit><originalData>{table}</originalData><segment><source>{source}</source></segment></unit>"
    assert sketches("xlf", version_2(body)) == ["A dog¦A ‹red› cat"]


def test_text_between_markers_that_protect_it_stays():
    kept = '<sm id="m" translate="no"/>big <ph id="1"/>dog<em startRef="m"/>'
    content = version_2(f"<unit><segment><source>a {kept} runs</source></segment></unit>")
    assert f"<target>A {kept} RUNS</target>" in through("xlf", content, capitals)


def test_escaped_tags_pair_beside_the_files_own_codes():
    content = version_1(unit('a &lt;b&gt;dog&lt;/b&gt; <g id="1">and &lt;i&gt;</g> a&lt;/i&gt;'))
    assert sketches("xlf", content) == ["a ‹dog› ‹and <i>› a</i>"]
    assert '>A &lt;b&gt;DOG&lt;/b&gt; <g id="1">AND &lt;I&gt;</g> A&lt;/I&gt;<' in through(
        "xlf", content, capitals
    )


def test_indentation_does_not_cut_a_sentence_unless_space_is_preserved():
    content = version_1(unit("A red\n    dog."))
    assert texts("xlf", content) == ["A red dog."]
    assert texts("xlf", content.replace("<trans-unit", '<trans-unit xml:space="preserve"')) == [
        "A red\n    dog."
    ]


def test_what_xml_cannot_hold_is_left_out():
    assert ">a&lt;b</target>" in through("xlf", version_1(unit("dog")), saying("a\x01<b\uffff"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (version_1("", 'source-language="en" target-language="fr"'), "'fr' as its target language"),
        (version_2("").replace('"en"', '"fr"'), "'fr' as its source language"),
        ('<!DOCTYPE xliff [<!ENTITY x "y">]>' + version_1(unit("&x;")), "never loads"),
        ('<!DOCTYPE xliff SYSTEM "x.dtd">' + version_1(unit("&x;")), "never loads"),
        (version_1("\n" + unit("a & b")), "line 2: not well-formed"),
        (version_1(unit("a"))[:-8], "cut short"),
        ("<resources/>", "<xliff>"),
    ],
    ids=lambda value: value[-20:],
)
def test_refused_with_the_cause(content, message):
    with pytest.raises(NmtError, match=message):
        read("xlf", content)
