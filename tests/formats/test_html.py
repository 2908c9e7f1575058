"""HTML. Capitals stand in for a translation, except where a model is named."""

from collections import Counter
from random import Random
from xml.etree import ElementTree

import html5lib
import pytest
from documents import by_model, capitals, identity, saying, shuffling, sketches, through, with_text
from runs import translator_of

from nmt.errors import NmtError

PAGE = """<!DOCTYPE html>
<html lang=en><head><meta charset="windows-1252"><title>The café</title>
<style>p > b { color: red }</style><script>if (a<b) x = "<p>the dog</p>"</script></head>
<BODY class='x'><!-- the dog --><p>The <a href="?a=1&b=2" title="dog">old
  dog</a> &amp; <code>the <b>cat</b></code> &lt;sleep&gt;.<br>Why?
<p translate="no">The dog<p>&nbsp;<ul><li>dog<li class="notranslate">cat</ul><pre> the
 dog</pre></BODY></html>
"""


def translated(content, translate=capitals, languages=("en", "de")):
    return through("html", content, translate, languages)


def test_a_page_changes_only_its_prose_and_what_it_declares():
    declared = PAGE.replace("windows-1252", "utf-8").replace("lang=en", "lang=de")
    assert translated(PAGE.encode("cp1252"), identity) == declared
    expected = declared
    for before, after in {
        "The café": "THE CAFÉ", "The <a": "THE <a", '"dog">old\n  dog': '"DOG">OLD DOG', "sleep": "SLEEP",
        "Why": "WHY", "<li>dog": "<li>DOG",
    }.items():  # fmt: skip
        expected = expected.replace(before, after)
    assert translated(PAGE.encode("cp1252")) == expected
    assert translated(PAGE.replace("\n", "\r\n").encode("utf-16")) == expected.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("fragment", "expected"),
    [
        ("a<b", "A<b"),
        ("a < b <3", "A &lt; B &lt;3"),
        ("<p>a <code>b", "<p>A <code>b"),
        ("<p>a <code>b</p><p>c", "<p>A <code>b</p><p>C"),
        ("<p>a\n<a href='b", "<p>A\n<a href='b"),
        ("<!-->a<!-- b --!><p>c", "<!-->A<!-- b --!><p>C"),
        ("a<script>b", "A<script>b"),
        ("a</b></div>b<![if x]>c</>d<!-- e", "A</b></div>B<![if x]>C</>D<!-- e"),
        (
            "a &product; &#" + "9" * 5000 + "; b&nbsp;c &eacute;",
            "A &product; &#" + "9" * 5000 + "; B&nbsp;C É",
        ),
        ("<title>a <b> c</title><![CDATA[d > e]]>", "<title>A &lt;B&gt; C</title><![CDATA[d > e]]>"),
        ("<ul>\n <li>\n  <a>\n   a\n   b\n  </a>\n</ul>", "<ul>\n <li>\n  <a>\n   A B\n  </a>\n</ul>"),
        # What is not translated, and where that ends.
        ('<th translate="no">a<td>b', '<th translate="no">a<td>B'),
        ("<p translate=no><b>a<section>b", "<p translate=no><b>a<section>B"),
        ("<li translate=no>a<ul><li>b</ul>c<li>d", "<li translate=no>a<ul><li>b</ul>c<li>D"),
        ("<thead translate=no><tr><td>a<tbody><td>b", "<thead translate=no><tr><td>a<tbody><td>B"),
        ("<p translate=no>a <b translate=yes>b</b> c", "<p translate=no>a <b translate=yes>B</b> c"),
        ("<pre translate>a\n  b</pre>", "<pre translate>A\n  B</pre>"),
        ('a <i lang="fr">b</i> <i lang="en-GB">c</i>', 'A <i lang="fr">b</i> <i lang="de">C</i>'),
        # Attributes.
        ("a <img src=a alt=dog title='it is'> b", "A <img src=a alt=\"DOG\" title='IT IS'> B"),
        ("<input value=a><input value=b type=Submit>", '<input value=a><input value="B" type=Submit>'),
        ('<textarea placeholder="a">b</textarea>', '<textarea placeholder="A">b</textarea>'),
        ('<p translate=no><img alt="a"></p><img translate=no alt="b">', None),
        ('<meta name="description" content="a">', '<meta name="description" content="A">'),
        ('<meta name="robots" content="none">', None),
        # Templates.
        ("{% if n > 1 %}\na\n{% endif %}<%= n %> b", "{% if n > 1 %}\nA\n{% endif %}<%= n %> B"),
        ('<?php $a->b("<p>c") ?>d<?php e > f', '<?php $a->b("<p>c") ?>D<?php e > f'),
        (
            '<a {% if a > b %}title="c {{ f("d") }}"{% endif %}>e',
            '<a {% if a > b %}title="C {{ f("d") }}"{% endif %}>E',
        ),
        ("<{{ tag }} id=a>b ${c > d}</{{ tag }}>", "<{{ tag }} id=a>B ${c > d}</{{ tag }}>"),
        ("&#123;{ a }} <code>{{</code> b <code>}}</code>", "&#123;{ A }} <code>{{</code> B <code>}}</code>"),
    ],
    ids=lambda text: str(text)[:30],
)
def test_a_fragment_is_taken_as_a_browser_takes_it(fragment, expected):
    assert translated(fragment) == (expected or fragment)


@pytest.mark.parametrize(
    ("fragment", "expected"),
    [
        ("<p>A <b>dog</b><br>is <img><!-- c --> wo<wbr>ken<p>Go", ["A ‹dog›¦is ▪° wo°ken", "Go"]),
        ("Tick <label>the box</label> now", ["Tick ‹the box› now"]),
        ("A <router-link>red</router-link> dog<o:p></o:p><x-a>b</x-a>", ["A ‹red› dog‹›‹b›"]),
        ("<mat-title>A dog</mat-title><mat-body>A cat</mat-body>", ["A dog", "A cat"]),
        ('<i class="material-icons-outlined">home</i> A dog', ["▪ A dog"]),
        ("<a>home</a> <a>about</a>", ["‹home›¦ ‹about›"]),
        ("See <a>the</a> <a>dog</a><a>cat</a>", ["See ‹the› ‹dog›¦‹cat›"]),
        ("A {% if x %}dog{% endif %} {{ n }} {{#a}}b", ["A ¦dog¦ ▪ ¦b"]),
        ("一只狗\n在跑，\n猫 cat\nruns", ["一只狗在跑，猫 cat runs"]),
        (
            'Hi <a class="u-url mention">@<span>ann</span></a> <a class="hashtag">#<span>dog</span></a>',
            ["Hi ▪ ▪"],
        ),
    ],
)
def test_a_sentence_is_one_unit(fragment, expected):
    assert sketches("html", fragment) == expected


def test_ruby_gives_its_base_and_keeps_its_readings_inside():
    ruby = "<ruby>漢<rp>(<rt>kan<rp>)</rp>字<rt>ji</ruby>です"
    assert sketches("html", ruby) == ["‹漢字›です"]
    expected = "It is <ruby>kanji<rp>(<rt>kan<rp>)</rp><rt>ji</ruby>"
    assert translated(ruby, saying("It is ", 0, "kanji", 1)) == expected


def test_a_link_never_ends_up_in_another():
    note = 'A <a href="a">dog</a><sup><a href="#1">1</a></sup>'
    written = translated(note, saying(0, "Hund", 2, 3, "1", 4, 5, 1))
    assert written == '<a href="a">Hund</a><sup><a href="#1">1</a></sup>'


def test_what_a_model_writes_stays_text():
    written = translated("<p title='a'>a</p>", with_text(lambda _: "<script>&'{{"))
    assert written == "<p title='&lt;script&gt;&amp;&#x27;&#123;{'>&lt;script&gt;&amp;'&#123;{</p>"


@pytest.mark.parametrize(
    ("page", "target", "expected"),
    [
        ("<html><head></head>", "ara", '<html lang="ar" dir="rtl"><head><meta charset="utf-8"/></head>'),
        ("<!doctype html><p>", "zh_TW", '<!doctype html><html lang="zh-TW"><meta charset="utf-8"/><p>'),
        ("<html lang dir=rtl><meta charset=UTF-8>", "de", '<html lang="de" dir=ltr><meta charset=UTF-8>'),
        ("<meta charset=utf8><body dir=ltr lang=''>", "he",
         '<meta charset=utf-8><html lang="he" dir="rtl"><body dir=rtl lang=\'he\'>'),
        ('<html lang="{{ a }}"><meta charset="{{ b }}">', "de", '<html lang="{{ a }}"><meta charset="{{ b }}">'),
        ("<p>", "ar", "<p>"),
    ],
)  # fmt: skip
def test_a_page_says_its_language_and_charset(page, target, expected):
    assert translated(page, identity, ("en", target)) == expected


@pytest.mark.parametrize(
    ("head", "encoding", "text"),
    [
        ("<meta charset=iso-8859-1>", "cp1252", "“5 €”"),
        ("<meta charset=gb2312>", "gb18030", "𠀀"),
        ("<meta content='text/html; charset=koi8-r' http-equiv=Content-Type>", "koi8-r", "Собака"),
        ("<!-- <meta charset=koi8-r> --><script>'<meta charset=koi8-r>'</script>", "utf-8", "é"),
        ("<meta charset=utf-16><meta charset=nonsense>", "utf-8", "é"),
        ("<meta charset=koi8-r>", "utf-8-sig", "é"),
    ],
)
def test_a_page_is_decoded_as_a_browser_decodes_it(head, encoding, text):
    assert translated(f"{head}<pre>{text}".encode(encoding)).endswith(f"<pre>{text}")


def test_bytes_that_are_not_in_the_pages_charset_are_refused():
    with pytest.raises(NmtError, match="line 2"):
        translated("<p>\ncafé".encode("cp1252"))


def test_xhtml_stays_well_formed():
    page = """<?xml version="1.0" encoding="ISO-8859-1"?>
<html xmlns="http://www.w3.org/1999/xhtml" xml:lang="en"><head><title/></head><body>é&#160;<a id="a"/>b</body></html>"""
    root = ElementTree.fromstring(translated(page.encode("latin-1")).encode())
    assert set(root.attrib.values()) == {"de"}
    assert "".join(root.itertext()) == "É\xa0B"


LEAVES = [
    "A dog", "runs.", "狗", "&lt;b&gt;", "{", "}", "`", "www.a.org", "<br>", "<img alt='a > b'>", "<code>x</code>",
    "<a href=u>link</a>", "<!-- c -->", "<sup>1</sup>", "{{ n }}", "\n", "<b translate=no>x</b>",
]  # fmt: skip


def random_page(random, depth=3, names=("div", "b", "span", "em")):
    if not depth or random.random() < 0.3:
        return random.choice(LEAVES)
    name = random.choice(names)
    inner = [
        random_page(random, depth - 1, names if name == "div" else names[-3:])
        for _ in range(random.randrange(5))
    ]
    return f"<{name} id=n{random.randrange(99)} title='A dog'>{' '.join(inner)}</{name}>"


def markup_of(page):
    root = html5lib.HTMLParser(strict=True, namespaceHTMLElements=False).parseFragment(page)
    return Counter(
        (each.tag, each.get("id"), each.get("href"), *each.keys(), each.text if each.tag == "code" else "")
        for each in root.iter()
    )


def test_markup_survives_any_translation(untrained):
    models = [by_model(translator_of(untrained(kind))) for kind in ("bpe", "word")]
    for seed in range(150):
        random = Random(seed)
        page = random_page(random)
        assert translated(page, identity) == page
        written = translated(page, models[seed % 2] if seed < 20 else shuffling(seed))
        assert markup_of(written) == markup_of(page), seed
        assert written.count("{{ n }}") == page.count("{{ n }}")
