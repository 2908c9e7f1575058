"""Translating SRT and WebVTT."""

import re

import pysubs2
import pytest
from documents import by_model, capitals, identity, read, saying, shuffling, sketches, texts, through

from nmt import NmtError, Translator

SRT = "7\r\n00:00:01,000 --> 00:00:02,500 X1:5\r\n{\\an8}<i>The dog\r\nsleeps.</i>\r\n\r\n"
SRT += "8\r\n00:00:03,000 --> 00:00:04,000\r\n- Why?\r\n- I <3 it.\r\n"
VTT = """WEBVTT - a film
Kind: captions
Language: en

STYLE
::cue { color: red }

intro
00:01.000 --> 00:02.000 align:start
<v Ann Lee>The <c.red>dog</c> &amp; the cat &lt;3

NOTE the dog

the end
00:02.000 --> 00:03.000
\x20
It<00:02.500><c> sleeps</c>
"""
CUES = [
    "<i>A man in a red</i>",
    "<i>shirt and a <b>blue\nhat</b></i>",
    "rides a <u>bike</u>,",
    "fast.",
    "[dog barking]\nMAN: Who is <font color='red'>that</font> dog?",
    "♪ A woman sings ♪\n- (laughs) No, <b>not</b>\nthe <i>cat</i>.",
]


def srt(*cues):
    rows = [f"{n}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{cue}\n\n" for n, cue in enumerate(cues, 1)]
    return "".join(rows)


def vtt(*cues):
    return "WEBVTT\n\n" + re.sub(r",(?=\d{3})", ".", srt(*cues))


def assert_same_but_for_words(kind, before, after):
    old, new = (pysubs2.SSAFile.from_string(each, format_=kind) for each in (before, after))
    assert [(cue.start, cue.end) for cue in new] == [(cue.start, cue.end) for cue in old]
    assert all(cue.plaintext.strip() for cue in new) and after.count("\n\n") == before.count("\n\n")
    marks = r"</?[a-z][^<>]*>|[\[\]♪]|MAN:|-->"
    assert sorted(re.findall(marks, after)) == sorted(re.findall(marks, before))


def test_only_the_words_change():
    assert through("srt", SRT, capitals) == SRT.upper().replace("AN8", "an8").replace("I>", "i>")
    expected = VTT.replace("The <c.red>dog</c> &amp; the cat", "THE <c.red>DOG</c> &amp; THE CAT")
    expected = expected.replace("Language: en", "Language: de")
    assert through("vtt", VTT, capitals) == expected.replace("It<", "IT<").replace("sleeps", "SLEEPS")


@pytest.mark.parametrize(("kind", "write"), [("srt", srt), ("vtt", vtt)])
def test_cues_and_markup_survive_any_translation(kind, write, untrained):
    content = write(*CUES)
    assert through(kind, content, identity) == content
    for seed in range(20):
        translate = shuffling(seed, ["Hund", "狗", "在跑。", "&", "-->", "a\nb"])
        assert_same_but_for_words(kind, content, through(kind, content, translate))
    translator = Translator.load(untrained(), device="cpu")
    assert_same_but_for_words(kind, content, through(kind, content, by_model(translator)))


@pytest.mark.parametrize(
    ("cues", "sentences"),
    [
        (["<i>A man in a red</i>", "<i>shirt rides.</i>", "Why?"], ["A man in a red shirt rides.", "Why?"]),
        (["We love London.", "He visits", "London today."], ["We love London.", "He visits London today."]),
        (["A MAN IN A RED", "SHIRT RIDES."], ["A MAN IN A RED SHIRT RIDES."]),
        (["Ten years later", "A dog runs."], ["Ten years later", "A dog runs."]),
        (["穿红衣服的", "男人在骑车。"], ["穿红衣服的男人在骑车。"]),
        (["我走了", "你好"], ["我走了", "你好"]),
        (["-A dog runs. -A man sits - he waits."], ["A dog runs.", "A man sits - he waits."]),
        (["A dog runs", "- and you?"], ["A dog runs", "and you?"]),
        (["[DOG\nBARKING]\nMAN 2 (angry): Sit!"], ["DOG BARKING", "Sit!"]),
        (["(sighs) A dog (a pug) runs.\nAnn: Sit!"], ["sighs", "A dog (a pug) runs.", "Ann", "Sit!"]),
        (
            [">> A dog runs\n>> A man sits", "♪ la la ♪\n♪ we sing ♪"],
            ["A dog runs", "A man sits", "la la", "we sing"],
        ),
        (["A {\\i1}red{\\i0} hat\\Non a dog"], ["A {\\i1}red{\\i0} hat", "on a dog"]),
    ],
)
def test_what_is_translated_together(cues, sentences):
    assert texts("srt", srt(*cues)) == sentences


def test_no_sentence_runs_over_a_long_pause():
    assert texts("srt", srt("a dog runs", "a man sits").replace("00:02,", "01:02,")) == [
        "a dog runs",
        "a man sits",
    ]


def test_a_reading_is_no_part_of_the_sentence():
    assert sketches("vtt", vtt("<ruby>犬<rt>いぬ</rt></ruby>が走る")) == ["‹犬°›が走る"]


def test_a_words_time_and_a_voice_stay_in_their_cue():
    assert texts("vtt", vtt("a man<00:01.500> in", "a hat")) == ["a man<00:01.500> in", "a hat"]
    assert texts("vtt", vtt("<v Ann>a man in", "<v Ann>a hat\n<v Bo>and you")) == [
        "a man in a hat",
        "and you",
    ]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Ein Mann im roten Hemd fährt ein Rad.", ["<i>Ein Mann im\nroten</i>", "Hemd fährt ein Rad."]),
        ("穿红衣服的男人，在骑他的自行车。", ["<i>穿红衣服的\n男人，</i>", "在骑他的自行车。"]),
        ("Radfahrer.", ["<i>Radfahrer.</i>", "Radfahrer."]),
    ],
)
def test_a_sentence_is_shared_out_among_its_cues_and_lines(said, expected):
    assert through("srt", srt("<i>A man in\na red</i>", "shirt rides a bike."), saying(said)) == srt(
        *expected
    )


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", " \r\r\n"),
        lambda text: text.replace("\n", "\r").encode("utf-16"),
        lambda text: re.sub(r"(?m)^\d\n|,\d{3}", "", text),
    ],
)
def test_what_players_accept_is_read_alike(saved):
    assert texts("srt", saved(srt("A dog\nruns.", "A cat sits."))) == ["A dog runs.", "A cat sits."]


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("srt", SRT.replace("03,000 -->", "03,000 ->"), "line 7: expected a cue's times"),
        ("srt", "1\nno times\n", "line 2: expected a cue's times"),
        ("vtt", SRT, "line 1: a WebVTT file"),
    ],
)
def test_a_broken_file_names_its_line(kind, content, message):
    with pytest.raises(NmtError, match=message):
        read(kind, content)
