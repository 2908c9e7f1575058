import pytest
from corpora import prepare, refused, sentence_pairs, write

pytestmark = pytest.mark.usefixtures("in_tmp_path")
SOUND = sentence_pairs()


def health(pairs, **options):
    return prepare(write("c", pairs), tokenizer="word", **options).manifest["health"]


def shifted(lag, start, end=590):
    return [(SOUND[n][0], SOUND[n - lag if n >= start else n][1]) for n in range(end)]


def garbled(text, codec="cp1252"):
    return text.encode().decode(codec, "ignore")


def test_a_sound_corpus_raises_nothing():
    assert health(SOUND) == []


@pytest.mark.parametrize(
    ("check", "spoil"),
    [
        ("subwords", lambda en, de: (en, "Zu@@ erst " + de)),
        ("entities", lambda en, de: (f"&quot;{en}&quot;", de)),
        ("mojibake", lambda en, de: (en, "Später: ".encode().decode("cp1252") + de)),
    ],
)
def test_each_fault_is_counted_with_an_example(check, spoil):
    pairs = [spoil(*pair) if number % 20 == 4 else pair for number, pair in enumerate(SOUND)]
    [found] = health(pairs, keep_noise=True)
    assert (found["check"], found["line"]) == (check, 5)
    assert 28 <= found["count"] <= 30 and any(side.startswith(found["example"]) for side in pairs[4])


def test_one_text_on_both_sides_gets_a_warning():
    [found] = health([(en, en) for en, _ in SOUND])
    assert (found["check"], found["count"]) == ("copies", len(SOUND))


@pytest.mark.parametrize("lag", [1, -2])
def test_a_short_misalignment_is_found_near_its_line(lag, caplog):
    [found] = health(shifted(lag, 510))
    assert found["check"] == "shift" and abs(found["line"] - 510) < 15
    assert f"{abs(lag)} line(s) too {'late' if lag > 0 else 'early'}" in caplog.text


RUINED = {
    "swapped": [pair[::-1] for pair in SOUND],
    "out of step": shifted(1, 300),
    "unrelated lengths": shifted(40, 0),
    "garbled": [(en, garbled(de)) for en, de in SOUND],
}


@pytest.mark.parametrize("cause", RUINED)
def test_a_ruined_corpus_is_refused_unless_it_is_vouched_for(cause, caplog):
    with refused(f"{cause}.*--ignore-health"):
        health(RUINED[cause])
    corpus = prepare(write("c", RUINED[cause]), tokenizer="word", ignore_health=True)
    assert cause in caplog.text and set(corpus.manifest["dropped"]) <= {
        "duplicate",
        "overlap",
        "length_ratio",
    }


@pytest.mark.parametrize("cause", RUINED)
def test_a_ruined_test_set_or_second_corpus_is_refused(cause):
    sound, ruined = write("sound", SOUND * 6), write("ruined", RUINED[cause])
    with refused(f"ruined.*{cause}|{cause}.*ruined"):
        prepare(sound, ruined)
    with refused(cause):
        prepare(sound, test=ruined)


@pytest.mark.parametrize(
    "text", ["Καλημέρα", "مرحبا", "नमस्ते", "こんにちは", "你好，中国", "Привет", "Ciężko"]
)
def test_mojibake_is_known_in_any_script(text):
    with refused("garbled"):
        prepare(write("c", [(f"Hello {n}", f"{garbled(text)} {n}") for n in range(10)]))


def test_letters_beside_quotes_are_no_mojibake():
    assert health([(f"White café {n}…", f"„Weiß“, »Café« {n}°, à\xa0São Tomé®") for n in range(20)]) == []


def test_sides_in_each_others_script_are_refused():
    write("a", [("ᎣᏏᏲ", "Hola")])
    with refused("swapped.*the other way round"):
        prepare("a.en,a.de", src="es", tgt="chr")


def test_mixed_chinese(tmp_path):
    (tmp_path / "c.tsv").write_text(
        "".join(f"We talk {n}.\t{'我們說話' if n % 4 == 0 else '我们说话'}{n}。\n" for n in range(40)),
        "utf-8",
    )
    [found] = prepare("c.tsv", tgt="zh").manifest["health"]
    assert (found["check"], found["count"], found["example"]) == ("mixed_chinese", 10, "我們說話0。")
