"""Translating PO files and templates. gettext's own msgfmt is the judge of what is valid."""

import io
import shutil
import subprocess

import pytest
from babel.messages.pofile import read_po
from documents import by_model, capitals, identity, read, saying, shuffling, sketches, texts, through

from nmt import NmtError, Translator

GERMAN = "nplurals=2; plural=(n != 1);"
# For each flag, messages that try the corners of its grammar.
MESSAGES = {
    "c": ["%d dogs see %s", "%5.2Lf of %<PRIu64> at 9%%", "%2$s and %1$'d", "%*s/%s and %-*.*s: %m",
          "<a href='%s'>a</a> %zu"],
    "objc": ["%@ has %d"],
    "python": ["%d dogs see %s", "%(dog-count)d of %(a b)s", "<a href='%s'>the dog</a> has <b>%d</b>"],
    "python-brace": ["{a} sees {b.c:>{w}} and {{it}}", "{0} of {1}"],
    "csharp": ["{0,5:N2} of {1} {{dogs}}"],
    "java": ["{0} isn''t '{' {1,number,#.##}", "a {0,choice,0#dog|1#{1} dogs} b"],
    "java-printf": ["%s has %,d%n", "%tY and %s"],
    "javascript": ["%d dogs see %j"],
    "php": ["%'*10s sees %05.1f"],
    "perl": ["%vd sees %ld"],
    "perl-brace": ["{dog} sees {cat}"],
    "ruby": ["%<a>d sees %{b}", "%d sees %s"],
    "sh": ["$dog sees ${cat}s"],
    "awk": ["%d dogs see %s"],
    "tcl": ["%ld dogs see %s"],
    "lua": ["%d dogs see %q"],
    "elisp": ["%d dogs see %S"],
    "qt": ["%1 sees %L2 at 9%"],
    "kde": ["%1 sees %2"],
    "boost": ["%1% sees %2%", "%d sees %s"],
    "gcc-internal": ["%qs sees %<it%> in %wd"],
    "object-pascal": ["%1:s sees %0:d", "%d sees %s"],
    "ycp": ["%1 sees %2 at 9%%"],
    "lisp": ["~D dog~:P see ~A~%"],
    "scheme": ["~a sees ~s at ~~9"],
}  # fmt: skip
PLURALS = [
    ("c", "One dog", "%d dogs"),
    ("c", "%s has a dog", "%d dogs of %s"),
    ("python", "One dog", "%d dogs"),
    ("python", "%(name)s has a dog", "%(name)s has %(count)d dogs"),
    ("python-brace", "One dog", "{count} dogs"),
    ("java", "{0} has a dog", "{0} has {1} dogs"),
    ("kde", "One dog", "%1 dogs"),
]
PO = r"""# A comment
msgid ""
msgstr ""
"Language: de\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=n != 1;\n"

#, fuzzy
#~ msgid "old"
#~ msgstr "alt"

#. For the translator
#: a.py:1
#| msgid "The cat"
msgctxt "menu"
msgid "\n The \"dog\"\a\n"
"\ncaf\303\xa9.\n"
msgstr ""

msgid   "cat"
msgstr  "Kätz" "chen"

#, c-format
msgid "a dog"
msgid_plural "%d dogs"
msgstr[0] "ein Hund"
msgstr[1] ""

msgid "translator-credits"
msgstr ""
"""


def header(language="de", rule=GERMAN):
    fields = f"Language: {language}\\nContent-Type: text/plain; charset=UTF-8\\nPlural-Forms: {rule}\\n"
    return f'msgid ""\nmsgstr "{fields}"\n\n'


def entry(singular, flag="", plural=""):
    forms = f'msgid_plural "{plural}"\nmsgstr[0] ""\nmsgstr[1] ""' if plural else 'msgstr ""'
    flags = f"#, {flag}-format\n" if flag else ""
    return f'{flags}msgid "{singular}"\n{forms}\n\n'


def translations(content, translate, target="de"):
    written = through("po", content, translate, ("en", target))
    return [message.string for message in read_po(io.StringIO(written)) if message.id]


def every_kind(times):
    entries = [entry(message, flag) for flag, messages in MESSAGES.items() for message in messages]
    entries += [entry(singular, flag, plural) for flag, singular, plural in PLURALS]
    entries += [entry("\\nThe _dog\\n"), entry("&Save %s", "c"), entry("A man in a\\nred %s.\\n", "c")]
    return "".join(
        each.replace('msgid "', f'msgctxt "{number}"\nmsgid "') for number, each in enumerate(entries * times)
    )


def assert_valid(content):
    if not shutil.which("msgfmt"):
        pytest.skip("needs gettext")
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
    done = subprocess.run(command, input=content.encode(), capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr.decode()


def test_only_empty_translations_change_and_they_are_marked_fuzzy():
    expected = PO.replace("#| ", "#, fuzzy\n#| ").replace("#, c-format", "#, fuzzy, c-format")
    expected = expected.replace('msgstr[1] ""', 'msgstr[1] "%d DOGS"')
    expected = expected.replace(
        '.\\n"\nmsgstr ""', '.\\n"\nmsgstr ""\n"\\n"\n" THE \\"DOG\\"\\a\\n"\n"\\n"\n"CAFÉ.\\n"'
    )
    assert through("po", PO, capitals) == expected
    assert through("po", expected, shuffling(0)) == expected
    assert through("po", PO.replace("\n", "\r\n").encode("utf-16"), capitals) == expected.replace(
        "\n", "\r\n"
    )


def test_the_declared_charset_is_read_and_becomes_utf_8():
    latin = "# A long licence.\n" * 500 + PO.replace("UTF-8", "ISO-8859-1").replace(r"\303\xa9", r"\351")
    expected = through("po", PO, capitals).replace(r"\303\xa9", r"\351")
    assert through("po", latin.encode("latin-1"), capitals).endswith(expected)


@pytest.mark.parametrize("target", ["de", "ru", "fr", "zh"])
def test_msgfmt_accepts_whatever_is_written(target):
    content = every_kind(5 if target == "de" else 1)
    written = through("pot", content, shuffling(1), ("en", target))
    assert_valid(written)
    assert written.count("fuzzy") > 0.9 * content.count("msgctxt")


def test_msgfmt_accepts_what_an_untrained_model_writes(untrained):
    written = through("pot", every_kind(1), by_model(Translator.load(untrained(), device="cpu")))
    assert_valid(written)
    assert written.count("fuzzy") == written.count("msgctxt")


def test_the_identity_copies_each_message():
    sources = [message for messages in MESSAGES.values() for message in messages]
    assert translations(every_kind(1), identity)[: len(sources)] == sources


@pytest.mark.parametrize(
    ("flag", "source", "expected"),
    [
        ("c", "%d dogs see %5s", "%2$5s: 9%% {%1$d"),
        ("c", "%2$s sees %1$d", "%1$d: 9%% {%2$s"),
        ("python-brace", "{} sees {:d}", "{1:d}: 9% {{{0}"),
        ("python", "%(a)d sees %(b)s", "%(b)s: 9%% {%(a)d"),
    ],
)
def test_swapped_directives_keep_their_meanings(flag, source, expected):
    assert translations(entry(source, flag), saying(1, ": 9% {", 0)) == [expected]


@pytest.mark.parametrize(
    ("flag", "source"), [("python", "%d dogs see %s"), ("c", "%*d dogs: %m"), ("lua", "%d %s")]
)
def test_directives_that_cannot_be_numbered_keep_their_order(flag, source):
    codes = [part for part in read("po", entry(source, flag)).units[0].parts if not isinstance(part, str)]
    assert [code.ordered for code in codes] == [True, True]


def test_a_tag_that_holds_such_a_directive_keeps_its_place_too():
    content = entry("<a href='%s'>The dog</a> sees %s", "python")
    assert translations(content, saying(0, " Der Hund ", 1, " sieht ", 2)) == [
        "<a href='%s'>Der Hund</a> sieht %s"
    ]


def test_a_translation_that_no_escape_can_make_valid_is_left_out(caplog):
    assert translations(entry("$dog runs", "sh"), saying(0, " kostet $5")) == [""]
    assert "line 2: left empty" in caplog.text


@pytest.mark.parametrize(
    ("target", "singular", "expected"),
    [
        ("de", "one dog", ("ONE DOG", "%d DOGS")),
        ("ru", "one dog", ("%d DOGS",) * 3),
        ("ru", "%d dog", ("%d DOG", "%d DOGS", "%d DOGS")),
        ("zh", "%d dog", ("%d DOGS",)),
        ("ar", "one dog", ("%d DOGS", "ONE DOG", *["%d DOGS"] * 4)),
    ],
)
def test_a_plural_form_gets_the_source_that_suits_its_numbers(target, singular, expected):
    template = header("", "nplurals=INTEGER; plural=EXPRESSION;") + entry(singular, "c", "%d dogs")
    assert translations(template, capitals, target) == [expected]


@pytest.mark.parametrize("start", ["", header("en"), header("", "nplurals=INTEGER; plural=EXPRESSION;")])
def test_a_template_gets_its_language_and_plural_rule(start):
    catalogue = read_po(io.StringIO(through("pot", start + entry("dog"), capitals, ("en", "zh-cn"))))
    assert (catalogue.locale_identifier, catalogue.num_plurals) == ("zh_CN", 1)


@pytest.mark.parametrize(
    ("source", "label", "said", "expected"),
    [
        ("Red _car", "Red car", "Rotes Auto", "_Rotes Auto"),
        ("E&xit", "Exit", "Rein & Exit", "Rein && E&xit"),
        ("Save _As…", "Save As…", "{x} Speichern als…", "{x} Speichern _als…"),
        ("_Open...", "Open...", "打开...", "打开(_O)..."),
        ("文件(&F)", "文件", "File", "&File"),
        ("Find && &Replace", "Find & Replace", "Suchen", "&Suchen"),
    ],
)
def test_an_accelerator_stays_once_before_a_letter(source, label, said, expected):
    assert texts("po", entry(source)) == [label]
    assert translations(entry(source), saying(said)) == [expected]


@pytest.mark.parametrize(
    "text", ["Bad file_name", "Call AT&T", "Set LD_PRELOAD", "A &amp; b", "Use --a_b", "In /x/_y"]
)
def test_code_has_no_accelerator(text):
    assert texts("po", entry(text)) == [text]


def test_a_page_break_parts_two_sentences_and_a_direction_is_no_text():
    assert sketches("po", entry("A dog\\fA man") + entry("ltr")) == ["A dog¦A man"]


def test_a_wrapped_sentence_is_translated_whole_and_wrapped_again():
    wrapped = entry("A man in a red\\n  shirt rides a bike.\\nWhy?\\n")
    assert texts("po", wrapped) == ["A man in a red shirt rides a bike.\nWhy?"]
    said = saying("Ein Mann im roten Hemd fährt ein Fahrrad.\nWarum?")
    assert translations(wrapped, said) == ["Ein Mann im roten\n  Hemd fährt ein Fahrrad.\nWarum?\n"]
    for rows in (
        "first dog\nsecond dog",
        "name: a dog\nsize: big.",
        "add     adds a dog\nlist    lists them.",
    ):
        assert texts("po", entry(rows.replace("\n", "\\n"))) == [rows]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (header("fr") + entry("dog"), "'fr' as its target language, and the model has 'de'"),
        (PO.replace('"cat"', '"cat'), "line 20: expected"),
        (entry("a\\qb"), "line 1: expected"),
        (entry("caf\\351"), "line 1: .* not UTF-8"),
        ('msgid "a"\nmsgstr ""\nmsgstr ""\n', "line 3: msgstr does not belong"),
        ('msgid "a"\n', "no msgstr"),
        ("\n", "is empty"),
        (header(rule="nplurals=2; plural=n%3;") + entry("a", plural="b"), "Plural-Forms"),
        (header(rule="nplurals=2; plural=exit();") + entry("a", plural="b"), "Plural-Forms"),
    ],
    ids=lambda value: value[-20:],
)
def test_refused_with_the_cause(content, message):
    with pytest.raises(NmtError, match=message):
        read("po", content)
