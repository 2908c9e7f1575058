"""A heading's anchor is made from its text, so the links to it must change when it is translated."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import unquote

import regex

from nmt.formats.documents.markdown.parser import CODE_SPAN, github_markdown

_LINKED_ANCHOR = regex.compile(r"""(?<=(?:\]\(|\]: |href=["'])#)[\w%-]+""")
_OWN_ANCHOR = regex.compile(r"""(?<=\{#| (?:id|name)=["']?)[\w-]+""")


def with_new_anchors(translation: str, source: str) -> str:
    if not _LINKED_ANCHOR.search(translation):
        return translation
    own = set(_OWN_ANCHOR.findall(source))
    anchors = zip(_anchors(source), _anchors(translation), strict=False)
    changed = {old: new for old, new in anchors if old != new and old not in own}

    def relinked(text: str) -> str:
        return _LINKED_ANCHOR.sub(lambda anchor: changed.get(unquote(anchor[0]).lower(), anchor[0]), text)

    stretches = CODE_SPAN.split(translation)
    stretches[::2] = map(relinked, stretches[::2])
    return "".join(stretches)


def _anchors(page: str) -> Iterator[str]:
    """As GitHub makes them."""
    seen: Counter[str] = Counter()
    for opening, inline in pairwise(github_markdown().parse(page)):
        if opening.type == "heading_open":
            text = "".join(
                each.content for each in inline.children or [] if each.type in ("text", "code_inline")
            )
            anchor = regex.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1
