"""What `nmt prepare` was asked to do, and the checks that come before any work."""

import re

from nmt.corpus.cleaning import Limits
from nmt.corpus.flags import PrepareFlags
from nmt.corpus.locate import possible_paths
from nmt.corpus.prepared import FORMAT, MANIFEST
from nmt.corpus.sources import builtin_languages
from nmt.errors import NmtError
from nmt.files.atomic import check_replaceable
from nmt.text.languages import Direction, base_language
from nmt.tokenizer.vocabulary import MOST_LANGUAGES

MAX_REPEAT = 1_000

_LANGUAGE_CODE = re.compile(r"[^\W_][\w-]{0,39}")


class PrepareOptions(PrepareFlags):
    """The flags of `nmt prepare`, with what follows from them."""

    @property
    def limits(self) -> Limits:
        return Limits(self.max_words, self.max_ratio)

    @property
    def joint(self) -> bool:
        return not self.separate_vocab

    def builtin(self) -> str | None:
        return next((corpus for corpus in self.corpora if builtin_languages(corpus)), None)

    def given_split(self, split: str) -> list[str]:
        """The corpora that supply valid or test. A built-in one does, unless a size is asked for."""
        corpora, size = (self.valid, self.valid_size) if split == "valid" else (self.test, self.test_size)
        builtin = self.builtin()
        return [builtin] if builtin and not corpora and size is None else corpora

    def directions(self, borrowed: list[Direction]) -> list[Direction]:
        """Those that were named, or else those of a borrowed tokenizer. The corpora may have only some of them."""
        is_named = self.src is not None or self.tgt is not None or self.builtin()
        directions = self._named_directions() if is_named or not borrowed else borrowed
        opposites = [direction.opposite for direction in directions] if self.both_directions else []
        return list(dict.fromkeys(directions + opposites))

    def _named_directions(self) -> list[Direction]:
        src, tgt = self._languages()
        sources, targets = _codes(src, "src"), _codes(tgt, "tgt")
        codes = {*sources, *targets}
        if len(codes) == 1 or len({code.casefold() for code in codes}) < len(codes):
            twice = sources[0]
            raise NmtError(
                f"The languages are both '{twice}', but the two sides need different file names.",
                f"Within one language, use codes such as `src={twice}-old` and `tgt={twice}-new`.",
            )
        if len(codes) > MOST_LANGUAGES:
            raise NmtError(f"One model takes at most {MOST_LANGUAGES} languages, not {len(codes)}.")
        return [Direction(source, target) for source in sources for target in targets if source != target]

    def _languages(self) -> tuple[str, str]:
        src, tgt = self.src, self.tgt
        if usual := builtin_languages(self.builtin() or ""):
            first, second = usual
            if (tgt and base_language(tgt) == first) or (not tgt and src and base_language(src) != first):
                first, second = second, first
            src = first if src is None else src
            tgt = second if tgt is None else tgt
        if src is None or tgt is None:
            raise NmtError(
                "The two languages are not named.", "Add `src` and `tgt`, as in `src=en` `tgt=de`."
            )
        return src, tgt

    def repeats(self) -> list[int]:
        count = len(self.corpora) + len(self.train_only)
        if self.repeat is None:
            return [1] * count
        parts = [part.strip() for part in self.repeat.split(",")]
        repeats = [int(part) if re.fullmatch("[0-9]{1,9}", part) else 0 for part in parts]
        if len(repeats) != count or not all(1 <= times <= MAX_REPEAT for times in repeats):
            raise NmtError(
                f"'{self.repeat}' is not one whole number from 1 to {MAX_REPEAT:,} for each corpus ({count} here).",
                "Put commas between the numbers, as in `repeat=1,3`.",
                option="repeat",
            )
        return repeats

    def check_out(self) -> None:
        out = self.out.resolve()
        mono = [name for argument in self.mono for name in (argument, argument.partition("=")[2]) if name]
        corpora = [*self.corpora, *self.train_only, *self.valid, *self.test, *mono]
        inputs = [path for corpus in corpora for path in possible_paths(corpus)] if out.is_dir() else []
        for path in filter(None, [*inputs, self.tokenizer_from]):
            if path.exists() and out in path.resolve().parents:
                raise NmtError(
                    f"{self.out} holds the input {path}, so nmt will not replace it.", "Name another `out`."
                )
        check_replaceable(self.out, force=self.force, marker=MANIFEST, kind=FORMAT)


def _codes(text: str, option: str) -> list[str]:
    codes = re.split(" *[,，] *", text)
    for code in codes:
        if not _LANGUAGE_CODE.fullmatch(code):
            raise NmtError(
                f"{code!r} is not a language code.",
                "A code becomes part of file names, so give up to 40 letters, digits, - and _, as in zh-CN.",
                option=option,
            )
    return codes
