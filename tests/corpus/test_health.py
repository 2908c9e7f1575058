import json

import pytest
from commands import nmt
from corpora import prepare, write

from nmt.corpus.demo import demo_pairs

pytestmark = pytest.mark.usefixtures("in_tmp_path")
SOUND = [pair[:2] for pair in demo_pairs("train")][:1500]


def health(pairs):
    return prepare(write("c", pairs), tokenizer="char").manifest["health"]


def test_a_sound_corpus_raises_nothing():
    assert health(SOUND) == []


@pytest.mark.parametrize(
    ("check", "spoil"),
    [
        ("copies", lambda en, de: (en + " And so on.", en + " And so on.")),
        ("subwords", lambda en, de: (en, "Zu@@ erst " + de)),
        ("entities", lambda en, de: (f"&quot;{en}&quot;", de)),
        ("mojibake", lambda en, de: (en, "Später: ".encode().decode("cp1252") + de)),
        ("filler", lambda en, de: (en + " And so on.", "N/A")),
    ],
)
def test_each_fault_is_counted_with_an_example(check, spoil):
    pairs = [spoil(*pair) if number % 10 == 4 else pair for number, pair in enumerate(SOUND)]
    [found] = health(pairs)
    assert (found["check"], found["line"]) == (check, 5)
    assert 145 <= found["count"] <= 150 and any(side.startswith(found["example"]) for side in pairs[4])


@pytest.mark.parametrize("lag", [1, -2])
def test_a_slip_is_found_near_its_line(lag):
    pairs = [(SOUND[n][0], SOUND[n - lag * (n >= 700)][1]) for n in range(1400)]
    done = nmt("prepare", write("c", pairs), "--src", "en", "--tgt", "de", "--json")
    [found] = json.loads(done.stdout)["health"]
    assert found["check"] == "shift" and abs(found["line"] - 700) < 15
    assert f"{abs(lag)} line(s) too {'late' if lag > 0 else 'early'}" in done.stderr


def test_mixed_chinese(tmp_path):
    (tmp_path / "c.tsv").write_text(
        "".join(f"We talk {n}.\t{'我們說話' if n % 4 == 0 else '我们说话'}{n}。\n" for n in range(40)),
        "utf-8",
    )
    [found] = prepare("c.tsv", tgt="zh").manifest["health"]
    assert (found["check"], found["count"], found["example"]) == ("mixed_chinese", 10, "我們說話0。")
