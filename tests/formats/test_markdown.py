"""Markdown. Capitals stand in for a translation, and GitHub's own parser judges the result."""

from collections import Counter
from random import Random

import cmarkgfm
import html5lib
import pytest
import yaml
from cmarkgfm.cmark import Options
from documents import (
    by_model,
    capitals,
    identity,
    read,
    saying,
    shuffling,
    sketch,
    sketches,
    through,
    with_text,
)
from runs import translator_of

from nmt import NmtError

# What is between « and » is prose.
PAGE = """---
title: "«a dog»"
layout: post
---

# «a dog» ##
«a cat» {#cat}
-----

> [!NOTE]
> «a *dog*» \x20
> «and `»code«` and [a link]»(http://a.org/x "«a title»")\\
> «runs.»[^note]

1. [x] «a dog»
\t- «a ![cat]»(cat.png) «and $»x^2«$ cost $5 or $6»

          code

```sh
make the dog
```

| «dog» | «a \\| cat» |
|---|:-:|
| `a\\|b` «cat» | www.a.org/x_y «dog» <https://a.org> | not a cell |

<div title="«dog»">
  «a <»b«>dog</»b«>»
</div>

<div translate="no">

a ![dog](a)

</div>

«press» <kbd>ctrl</kbd> «or [this]»[ref] «&»copy«; \\*now\\*, snake_case, c:\\temp»

$$
a dog
$$

[^note]: «a man»

[ref]: https://example.org/a 'a dog'
"""


def translated(content, translate=capitals, languages=("en", "de")):
    return through("md", content, translate, languages)


def source_and_capitals(marked):
    stretches = marked.replace("»", "«").split("«")
    return "".join(stretches), "".join(each.upper() if at % 2 else each for at, each in enumerate(stretches))


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\r", "utf-8-sig")])
def test_only_prose_changes(line_end, encoding):
    source, expected = source_and_capitals(PAGE.replace("\n", line_end))
    assert translated(source.encode(encoding), identity) == source
    assert translated(source.encode(encoding)) == expected


@pytest.mark.parametrize(
    "marked",
    [
        '+++\ntitle = "a"\n\nb = 1\n+++\n«c»',
        "{% highlight c %}\nint a;\n\nint b;\n{% endhighlight %}\n«c»",
        "{% if a > b %}\n«c» {{ d_e | f*g*h }} [«i»]({{ site.url }}/j)\n{% endif %}",
        "«a» `<?php` «b» `{{` «c» `}}`",
        "«a $5 or» `$b c` «and» $`d`$",
        ":::note\n«a»\n:::",
        "!!! note\n    «a»\n\n    «b»",
        '=== "Tab"\n\n«a»',
        "import Tabs from '@theme/Tabs';\nimport Item from 'b';\n\n«import a from b»",
        "{% comment %}\na\n\nb\n{% endcomment %}\n«c»",
        "«term»\n: «meaning»",
        "«see» [[Other page]], [a][pkg.b] «and [c]»\n\n[TOC]",
        "«a» <code>b\n\n«c» <!-- d --> [«e»](file:f)",
        "> <p>«a»<br>\n> «b»</p>\n\n- [ ] \n  «c»",
    ],
)
def test_the_markup_of_site_generators_stays(marked):
    source, expected = source_and_capitals(marked)
    assert translated(source) == expected


def test_a_wrapped_sentence_is_one():
    units = read("md", "> - A _brown\n>   dog_ runs[^1]  \nhome.\n\n一只狗\n在跑").units
    assert [(sketch(unit), unit.line) for unit in units] == [
        ("A ‹brown dog› runs°¦home.", 1),
        ("一只狗在跑", 5),
    ]


def test_a_link_whose_text_is_its_label_keeps_the_label():
    definition = "\n\n[dog]: u"
    assert translated("[dog] [dog][] ![dog]" + definition) == "[DOG][dog] [DOG][dog] ![DOG][dog]" + definition


@pytest.mark.parametrize(
    ("source", "order", "expected"),
    [
        ("a _b_ c", ("一只", 0, "棕色", 1, "的狗"), "一只*棕色*的狗"),
        ("**a:** b", (0, "注意：", 1, "狗"), "<strong>注意：</strong>狗"),
        ("*a* b", (0, 1, "c"), "<em></em>c"),
        ("a **www.b.org** c", ("见", 0, 1, 2, "狗"), "见 **www.b.org** 狗"),
        ("`a` b `c` $d$", (0, 1, "狗", 2, "1"), "`a` `c`狗 $d$ 1"),
        ("a [b](u)", ("Da!", 0, "b", 1, "(c)"), "Da! [b](u)(c)"),
        ("[a](u)[^1]", (0, "b", 2, 1), "[b](u)[^1]"),
        ("May 1", ("1. Mai",), r"1\. Mai"),
        ("# May 1", ("1. Mai #",), r"# 1\. Mai \#"),
        ("# May 1", ("1. Mai",), "# 1. Mai"),
        ("a", ("*b* <i> &amp;",), r"\*b\* \<i> \&amp;"),
        ("|a|\n|-|", ("b|c\\",), "|b\\|c\\\\ |\n|-|"),
    ],
)
def test_text_stays_text_and_markup_still_renders(source, order, expected):
    assert translated(source, saying(*order)) == expected


def test_links_to_a_heading_follow_its_translation():
    german = with_text(lambda text: text.replace("Big dog", "Großer Hund").replace("Cat", "Katze"))
    headings = '# Big dog!\n# Big dog\n<a id="cat"></a>\n\n# Cat\n'
    links = '[a](#{0}) <a href="#{0}-1">b</a> [c](#cat) [d](e.md#big-dog) `[f](#big-dog)`\n\n[g]: #{0}'
    expected = headings.replace("Big dog", "Großer Hund").replace("Cat", "Katze") + links.format(
        "großer-hund"
    )
    assert translated(headings + links.format("big-dog"), german) == expected


def test_front_matter_stays_yaml():
    written = translated("---\ntitle: a # b\nsummary: 1\ntags: [c]\n---\n", with_text(lambda _: 'x: "y" #'))
    assert yaml.safe_load(written.split("---")[1]) == {"title": 'x: "y" #', "summary": 1, "tags": ["c"]}
    assert translated("---\ntitle: [a\n---\nb") == "---\ntitle: [a\n---\nB"


INLINES = [
    "A dog", "runs.", "狗", "`x`", "*a cat*", "_a cat_", "**a *big* cat**", "~~a cat~~", '[a dog](u "A title")',
    "[ref]", "![a dog](i)", "a[^1]", "<https://a.org>", "www.a.org", "<b>a dog</b>", "<kbd>x</kbd>", r"\*",
    "&lt;", "a_b", "[sic]",
]  # fmt: skip
BLOCKS = [
    "{}", "# {}", "{}\n===", "> {}\n> {}", "- {}\n    - {}", "1. [x] {}", "{}  \n{}", "|{}|{}|\n|-|-|\n|{}|{}|",
    "```\ncode\n```", "<div>\nA dog\n</div>",
]  # fmt: skip


def random_page(random):
    lines = [" ".join(["Go", *random.choices(INLINES, k=random.randrange(4))]) for _ in range(4)]
    blocks = [block.format(*random.sample(lines, 4)) for block in random.sample(BLOCKS, 3)]
    return "\n\n".join([*blocks, "[^1]: A note\n\n[ref]: r\n"])


def markup_of(page):
    html = cmarkgfm.github_flavored_markdown_to_html(
        page, Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    )
    return Counter(
        (
            "del" if each.tag == "s" else each.tag,
            each.get("href"),
            each.get("src"),
            each.tag == "code" and each.text,
        )
        for each in html5lib.parseFragment(html, namespaceHTMLElements=False).iter()
    )


def test_markup_survives_any_translation(untrained):
    model = by_model(translator_of(untrained()))
    for seed in range(100):
        random = Random(seed)
        page = random_page(random)
        assert translated(page, identity) == page
        written = translated(page, model if seed < 10 else shuffling(seed))
        assert markup_of(written) == markup_of(page), (seed, written)


def test_prose_between_two_rules_is_no_front_matter():
    assert sketches("md", "---\n\nA dog.\n\n---\n\nA cat.\n") == ["A dog.", "A cat."]
    assert sketches("md", "---\n# A comment\nlayout: post\n---\n\nA cat.\n") == ["A cat."]


def test_a_tasks_box_stays_on_its_own_line():
    assert through("md", "- [ ]\n  a dog\n", capitals) == "- [ ]\n  A DOG\n"


def test_deep_lists_are_read_whole_or_refused():
    def nested(depth):
        return "".join(f"{'  ' * level}- a\n" for level in range(depth)) + "\nA dog.\n"

    assert sketches("md", nested(60)) == [*"a" * 60, "A dog."]
    with pytest.raises(NmtError, match="nest deeper"):
        sketches("md", nested(120))
