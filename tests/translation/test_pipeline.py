"""What a model is given, and what becomes of its answer. A script plays the model, so every result is exact."""

import re
from itertools import product

import pytest

from nmt import SearchOptions
from nmt.formats.documents.units import Unit
from nmt.text.learning import learn_conventions
from nmt.translation.translator import translate_in_chunks

NAMES = ["".join(letters) for letters in product("bdgk", "aeio", "lmnr")]  # they make a corpus's lines differ


def corpus_of(*patterns):
    return [(source.format(name), target.format(name)) for source, target in patterns for name in NAMES]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("I see Dr. Smith pay 3.5.  The cat sleeps!", ["I see<0> pay 3.5.", "The cat sleeps."]),
        ("THE DOG AND I SEE TOM", ["The dog and I see Tom."]),
        ("The Dog Runs to the Cat", ["The dog runs to the cat."]),
        ("the dog runs. the cat sleeps.", ["The dog runs.", "The cat sleeps."]),
        ("The DOG runs.", ["The dog runs."]),
        ("Dog", ["dog"]),
        ('I see "The dog runs. The cat sleeps."', ["I see the dog runs.", "The cat sleeps."]),
        ("(I pay.) The cat sleeps.[1] I call.[2]", ["I pay.", "The cat sleeps.", "I call."]),
        ("a) A dog\tA cat; the dog:", ["a dog", "a cat", "the dog"]),
        ("<a>Dog</a> <a>Cat</a><b>I</b> <i>pay</i>", ["dog", "cat", "I pay"]),
        ("TOM: The **dog** runs to [the cat](a.b).", ["Tom", "The dog runs to the cat."]),
        ("&Call %Y-%m-%d, --help and /usr/bin", ["Call<0>,<1> and<2>."]),
        ("Jean-Luc O'Hara runs to Zoë.", ["<0> runs to<1>."]),
        ("Playful dog.", ["<0> dog."]),
        ("Playings see the dog.", ["Playings see the dog."]),
        ("Dogs see 北京.", ["Dogs see<0>."]),
        ("- I see {a}{b}, and 50% of it 😀", ["I see<0>, and 50% of it."]),
        ("1. I <b>pay</b>.<br>I call www.example.com.", ["I pay.", "I call<0>."]),
        ("\\v 1 The dog runs...", ["The dog runs."]),
        ("I see a ﬁeld，a cafe\u0301.", ["I see a field,a café."]),
        ("I see 10–20 dogs… the cat sleeps.", ["I see 10–20 dogs.", "The cat sleeps."]),
        ("Dog > The cat | I pay -- I call", ["dog", "the cat", "I pay", "I call"]),
        ("I see a dog > a cat and {a | B}.", ["I see a dog<0> a cat and<1>."]),
        ("The dog runs.|The cat sleeps&hellip;", ["The dog runs.", "the cat sleeps"]),
        ("I see q and a dog, MMM d, yyyy.", ["I see<0> and a dog,<1>,<2>."]),
        ("A dog - a cat - runs...and I pay.", ["a dog", "a cat", "Runs.", "And I pay."]),
        (
            "I see a dog,a cat and Tom&#39;s dog.The cat runs.",
            ["I see a dog, a cat and Tom's dog.", "The cat runs."],
        ),
        ("I see [b]a dog[/b], _a cat_ and \\emph{the dog}.", ["I see a dog, a cat and the dog."]),
        ("Playington Smith sees the dog.", ["<0> sees the dog."]),
        ("I see U.S. dogs, a [x] cat and ID.", ["I see<0> dogs, a<1> cat and<2>."]),
        ("The dog and I see Zoë Cat and a cat.", ["The dog and I see<0> and a cat."]),
        ("I see ⟨the dog⟩ and ‹a cat›.", ["I see the dog and a cat."]),
        ("{n, plural, one {# dog runs.} other {# dogs sleep.}}", ["<0> dog runs.", "<0> dogs sleep."]),
    ],
)
def test_the_model_is_given_only_what_its_corpus_has(scripted, line, expected):
    assert scripted(line)[1] == expected


@pytest.mark.parametrize(
    "line",
    [
        "The dog runs? I pay! The cat sleeps... I call?!",
        "  --help     call the dog",
        "THE DOG SEES %s AND --force.",
        "A dog<sup>1</sup> sees $19<sup>99</sup> and H<sub>2</sub>O.",
        "A <a>dog</a><sup>1</sup> and a <b>cat<sup>2</sup></b> run.",
        "A <b>dog runs. A cat</b> sees a <i>playing <u>dog</u></i>.",
        "I see <b>/usr/bin</b>, <b>19</b>99 and (a dog); I pay: a cat—a dog.",
        "A [dog] {x} sees 'the cat' and (a) [playing] dog.",
        "I see «the dog «runs» to» a cat.",
        "I see <b>{x}</b>-like and <b>{y}'s</b> dog.",
        "I see <b>C++</b>, <i>***</i>, <u>-v</u> and 'exec='.",
        "\x1b[1mThe dog\x1b[0m runs.",
        "You see {n, plural, =0 {a dog} other {# <b>dogs</b>}} and {name}.",
        "a {% if x %}dog{% else %}cat{% endif %} runs\\nThe cat",
    ],
)
def test_a_model_that_copies_gives_the_line_back(scripted, line):
    hypothesis, _ = scripted(line, languages="en nl")
    assert (hypothesis.text, hypothesis.faults) == (line, ())


@pytest.mark.parametrize(
    ("line", "answers", "text", "faults"),
    [
        # What is lost is searched for again, and then put back.
        ("I pay 42.", {"I pay 42.": "Ich zahle 4.", "I pay<0>.": "Ich zahle<0>."}, "Ich zahle 42.", ()),
        ("I see --force.", {"I see<0>.": "Ich sehe."}, "Ich --force sehe.", ("put_back",)),
        # No rule deletes a word, or overrules the model's notation.
        ("5 dogs and five cats.", {"5 dogs and five cats.": "5 Hunde und 5 Katzen.",
         "<0> dogs and five cats.": "<0> Hunde und 5 Katzen."},
         "5 Hunde und 5 Katzen.", ()),
        ("I pay 1,000.5.", {"I pay 1,000.5.": "Ich zahle 1 000,5."}, "Ich zahle 1 000,5.", ()),
        ("1,500 dogs run.", {"1,500 dogs run.": "1,500 Hunde laufen."}, "1.500 Hunde laufen.", ()),
        ("I pay 3.141.", {"I pay 3.141.": "Ich zahle 3141.", "I pay<0>.": "Ich zahle<0>."}, "Ich zahle 3,141.", ()),
        ("I pay 1,500km.", {"I pay 1,500km.": "Ich zahle 1,500 km.", "I pay<0>.": "Ich zahle<0>."},
         "Ich zahle 1.500km.", ()),
        ("I pay ~1,500, US$1,500/day and 2,000+.", {}, "I pay ~1.500, US$1.500/day and 2.000+.", ()),
        ("I pay 2.5 kg, 1.5 - 2.5 m and Tom 3.11 rc.", {}, "I pay 2,5 kg, 1,5 - 2,5 m and Tom 3.11 rc.", ()),
        ("Dogs:\t1,500", {}, "Dogs:\t1.500", ()),
        ("I pay", {"I pay": "nous nous payons"}, "Nous nous payons", ()),
        ("dog", {"dog": ["the cat runs runs", "dog dog", "dog"]}, "dog", ()),
        ("Dog", {"dog": "iPhone"}, "iPhone", ()),
        ("A <b> dog </b> runs.", {}, "A <b>dog</b> runs.", ()),
        # The style is the input's, as the target writes it.
        ("The dog runs.", {"The dog runs.": "Der Hund läuft?"}, "Der Hund läuft.", ("closing_mark",)),
        ("The dog runs", {"The dog runs.": "Der Hund läuft.", "the dog runs": "der Hund läuft."},
         "Der Hund läuft", ()),
        ("THE DOG RUNS.", {"The dog runs.": "Der Hund läuft zur Straße."}, "DER HUND LÄUFT ZUR STRASSE.", ()),
        ("The Dog Runs To The Cat.", {"The dog runs to the cat.": "Der Hund läuft zur Katze."},
         "Der Hund läuft zur Katze.", ()),
        ("Dog", {"dog": "Hund Hund Hund"}, "Hund", ()),
        ("Собака бежит.", {}, "Собака бежит.", ("foreign",)),
    ],
)  # fmt: skip
def test_a_result_is_checked_against_its_source(scripted, line, answers, text, faults):
    hypothesis, _ = scripted(line, answers)
    assert (hypothesis.text, hypothesis.faults) == (text, faults)


def test_a_corpus_of_software_strings_teaches_its_own_placeholders(scripted):
    corpus = corpus_of(
        ("cannot open %s in {}", "kann %s in {} nicht öffnen"), ("Use --all {}", "Nimm --all {}")
    )
    line, hidden = "%s has %d files", "<0> has<1> files"

    def result(answer):
        hypothesis, asked = scripted(line, {line: answer, hidden: "<0> hat<1> Dateien"}, corpus)
        return hypothesis.text, len(asked)

    for answer in ("%s", "a %s", "%s b", "a b %s", "a %s b", "%s a b"):  # what is put back splits no copy
        text = scripted("%s sees @x now", {"%s sees<0> now": answer}, corpus)[0].text
        assert "%s" in text and "@x" in text
    assert result("in %s sind %d Dateien") == ("in %s sind %d Dateien", 1)
    for wrong in ("%d Dateien in %s", "%s hat Dateien", "%s hat %d %u Dateien", "%s hat %dx Dateien"):
        assert result(wrong) == ("%s hat %d Dateien", 2)
    assert (
        scripted("USE --all", {"use --all": "nimm --all", "Use --all": "Nimm --all"}, corpus)[0].text
        == "NIMM --all"
    )


def test_a_corpus_teaches_words_for_numbers(scripted):
    corpus = corpus_of(
        *[(f"{verb}{{}}。", f"{verb} {{}}.") for verb in "跑走飞游坐站睡看"],
        ("1月去{}。", "In January to {}."),
    )
    assert scripted("1月去。", {"1月去。": "Go in January."}, corpus, "zh en")[0].text == "Go in January."
    assert scripted("2月去。", {"2月去。": "Go in January."}, corpus, "zh en")[1] == ["2月去。", "<0>月去。"]


def test_quotes_that_the_model_loses_come_back_as_the_target_writes_them(scripted):
    corpus = corpus_of(('I say "{}" now.', "Ich sage „{}“ jetzt."))
    hypothesis, asked = scripted("I say “dog” now.", {'I say "dog" now.': "Ich sage Hund."}, corpus)
    assert (hypothesis.text, asked) == ("I say „dog“ now.", ['I say "dog" now.', "I say dog now."])
    assert scripted('"I say dog."', {}, corpus)[0].text == "„I say dog.“"
    assert (
        scripted("I say “a “dog” runs” now.", {}, corpus, sample=True)[0].text == "I say „a „dog“ runs“ now."
    )
    answers = {'I say "dog" now.': "Ich sage „Hund“ jetzt.“"}
    assert scripted('I say "dog" now.', answers, corpus)[0].text == "I say „dog“ now."


@pytest.mark.parametrize(
    ("languages", "patterns", "line", "answer", "text"),
    [
        ("chr en", [("ᎩᏟ ᎠᏟᎭ ᏪᏌ.", "A dog runs {}."), ("ᎩᏟ ᎦᎵᎭ ᏪᏌ.", "A dog sleeps {}."), ("ᎩᏟ ᏪᏌ.",
         "A dog {}.")], "ᏯᏅ ᎩᏟ ᎠᏟᎭ.", "A bear runs.", "A bear runs."),
        ("en chr", [("A dog runs {}.", "ᎩᏟ ᎠᏟᎭ ᏪᏌ."), ("A dog sleeps {}.", "ᎩᏟ ᎦᎵᎭ ᏪᏌ."), ("A dog {}.",
         "ᎩᏟ ᏪᏌ.")], "a dog runs.", "ᏯᏅ ᎠᏟᎭ.", "ᏯᏅ ᎠᏟᎭ."),
        ("en ka", [("A dog runs {}.", "ძაღლი გარბის {}.")], "Dog", "ძაღლი", "ძაღლი"),
        ("en tr", [("A dog runs {}.", "Bir köpek koşar {}.")], "A DOG RUNS.", "Bir it koşar.", "BİR İT KOŞAR."),
        ("th en", [("หมาวิ่ง{}", "A dog runs {}.")], "หมาวิ่ง", "A dog runs.", "A dog runs."),
        ("en th", [("A dog runs {}.", "หมาวิ่ง{}")], "A dog runs.", "หมาวิ่ง", "หมาวิ่ง"),
        ("en el", [("A dog runs {}?", "Τρέχει ο {};")], "A dog runs?", "Τρέχει ο σκύλος.", "Τρέχει ο σκύλος;"),
        ("el en", [("Τρέχει ο σκύλος {};", "A dog runs {}?")], "Τρέχει ο σκύλος;", "A dog runs.", "A dog runs?"),
        ("en es", [("A dog runs {}?", "¿Corre un {}?")], "A dog runs?", "Corre un perro.", "¿Corre un perro?"),
        ("en fr", [("A dog runs {}?", "Un {} court ?")], "A dog runs?", "Un chien court.", "Un chien court ?"),
        ("en fr", [("A dog {}:", "Un {} :")], "Dog:", "Chien", "Chien :"),
        ("fr en", [("Un chien {} :", "A {}:")], "Chien :", "Dog", "Dog:"),
        ("en zh", [("A dog runs, {}.", "狗在跑，{}。")], "A dog runs?", "狗在跑。", "狗在跑？"),
        ("en zh", [("A dog runs, {}.", "狗在跑，{}。")], "A dog runs,", "狗在跑。", "狗在跑，"),
        ("en ar", [("A dog runs {}?", "هل يركض الكلب {}؟")], "A dog runs?", "يركض الكلب.", "يركض الكلب؟"),
        ("en hi", [("A dog runs {}.", "कुत्ता दौड़ता है {}।")], "A dog runs.", "कुत्ता दौड़ता है",
         "कुत्ता दौड़ता है।"),
        ("ja en", [("犬が走る{}。", "A dog runs {}."), ("犬が走るか{}。", "Does {} run?")],
         "犬が走るか。", "Does it run?",
         "Does it run?"),
        ("hch es", [("pem+ke {} m+k+.", "Un perro {}.")], "n+ke tet+a.", "Un perro.", "Un perro."),
    ],
)  # fmt: skip
def test_case_and_closing_marks_are_judged_by_the_corpus(scripted, languages, patterns, line, answer, text):
    corpus = corpus_of(*patterns)
    [asked] = scripted(line, {}, corpus, languages)[1][:1]
    assert "<0>" not in asked
    assert scripted(line, {asked: answer}, corpus, languages)[0].text == text


def test_a_corpus_with_titles_of_its_own_is_given_them(scripted):
    sentences = corpus_of(("Show the tab width of {}", "{} की टैब चौड़ाई दिखाएँ"))
    titles = [(f"Tab Width {name.title()}", "टैब चौड़ाई") for name in NAMES]
    assert scripted("Show the Tab Width", {}, sentences, "en hi")[1] == ["Show the tab width"]
    assert scripted("Show the Tab Width", {}, sentences + titles, "en hi")[1] == ["Show the Tab Width"]


def test_an_unknown_word_of_mixed_case_keeps_it(scripted):
    corpus = corpus_of(("The dog sees {}.", "कुत्ता देखता है।"))
    assert scripted("SELinux sees the dog.", {}, corpus, "en hi")[1] == ["SELinux sees the dog."]


def test_a_tokenised_corpus_in_lower_case_gets_such_text(scripted):
    corpus = corpus_of(("the cat sees a {} &apos;s dog .", "die katze sieht den hund von {} ."))
    assert scripted("the cat sees a man &apos;s dog .", {}, corpus)[1] == ["the cat sees a man &apos;s dog ."]
    assert scripted("The cat sees a dog", {}, corpus)[1] == ["the cat sees a dog ."]


def test_a_tokenised_chinese_corpus_keeps_its_spaces(scripted):
    corpus = corpus_of(("A dog runs {} .", "狗 在 跑 {} 。"))
    answers = {"A dog sees<0> .": "狗 看<0> 。", "A dog runs .": "狗 在 跑 。"}
    assert (
        scripted("A dog sees --all . A dog runs .", answers, corpus, "en zh")[0].text
        == "狗 看 --all 。 狗 在 跑 。"
    )


def test_a_sign_that_is_sometimes_copied_is_no_letter(scripted):
    accelerators = [(f"{verb} do_g {{}}", f"{verb} _Hund {{}}") for verb in ("a", "the", "my", "no")]
    corpus = corpus_of(*accelerators, ("set max_size {}", "setze max_size {}"))
    assert scripted("set min_size", {"set min_size": "setze Minimum"}, corpus)[0].text == "set min_size"


def test_the_words_beside_a_term_are_still_translated(scripted):
    _, asked = scripted("A dog-like cat runs to Tom 11.", glossary={"dog": "Köter", "Tom 11": "Tom XI"})
    assert asked[-1] == "A<0>-like cat runs to<1>."


def test_a_line_break_of_any_kind_stays_in_a_document(trained):
    [[[rendering]]] = translate_in_chunks(
        trained, [Unit(("A dog\ra cat\fa dog\u2028a cat",))], SearchOptions()
    )
    assert re.findall("[\r\f\u2028]", rendering.unit.written()) == ["\r", "\f", "\u2028"]


def test_a_fine_tuned_model_knows_the_words_of_both_corpora():
    earlier = learn_conventions(["A dog runs.", "The dog sleeps."], ["", ""], "en")
    assert earlier.knows("dog") and not earlier.knows("cat")
    both = learn_conventions(["old cat", "my cat"], ["", ""], "en").after(earlier)
    assert both.knows("dog") and both.knows("cat") and both.stop == "."


def test_chinese_sentences_and_their_punctuation(scripted):
    corpus = corpus_of(("一只狗在跑{}，猫在睡觉，下雨了。", 'A dog runs, "{}" sleeps.'))
    answers = {"他说": "he says", "走吧。": "Go.", "<0>有3.5只狗和一只猫。": "<0> has 3.5 dogs."}
    hypothesis, _ = scripted("他说：“走吧！”Ксения有3.5只狗和一只猫", answers, corpus, "zh en")
    assert hypothesis.text == 'he says: "Go!" Ксения has 3.5 dogs'


def test_a_german_compound_is_no_name(scripted):
    corpus = corpus_of(("Der Hund sieht das Haus {}.", "The dog sees the house {}."))
    assert scripted("Xaver sieht das Hundehaus.", {}, corpus, "de en")[1] == ["<0> sieht das Hundehaus."]
