import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.cli.options import (
    Columns,
    Encoding,
    Json,
    Lowercase,
    SearchFlags,
    Split,
    Ter,
    Test,
    Tokenize,
    with_glossary,
    with_search_flags,
)
from nmt.errors import NmtError
from nmt.progress import progress


@with_search_flags
def evaluate(
    models: Annotated[
        list[Path] | None,
        Argument(metavar="[MODEL...]", help="Runs, checkpoints or exports to translate with."),
    ] = None,
    test: Test = None,
    split: Split = "test",
    hyp: Annotated[list[Path] | None, Option(metavar="FILE", help="A system's output; repeatable.")] = None,
    ref: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="References, beside any of the test set's; repeatable."),
    ] = None,
    source: Annotated[
        Path | None, Option(metavar="FILE", help="The source sentences of --ref, in place of a test set.")
    ] = None,
    src: Annotated[
        str | None, Option(metavar="LANG", help="The source language, for --hyp with --test.")
    ] = None,
    tgt: Annotated[str | None, Option(metavar="LANG", help="The language of --hyp.")] = None,
    tokenize: Tokenize = None,
    lowercase: Lowercase = False,
    ter: Ter = None,
    columns: Columns = None,
    encoding: Encoding = None,
    as_json: Json = False,
    *,
    search: SearchFlags,
) -> None:
    """Score models or their outputs by BLEU, chrF and TER, and test each against the first."""
    from nmt.evaluation.comparison import as_json as json_of
    from nmt.evaluation.comparison import as_text, compare
    from nmt.evaluation.held_out import TestChoice, gather_test_set
    from nmt.evaluation.metrics import Scorer
    from nmt.evaluation.systems import TestSet, Text, short_names

    models, hyp, options = models or [], hyp or [], search.options(encoding)
    if not models and not hyp:
        raise NmtError("Nothing to score. Name a MODEL, or give --hyp FILE --ref FILE --tgt LANG.")
    if not (models or tgt or tokenize):
        raise NmtError("--hyp needs its language, which chooses BLEU's tokenizer. Add --tgt LANG.")
    outputs = [Text.read(path, encoding) for path in hyp]
    sources = Text.read(source, encoding) if source else None
    files = TestSet(sources, [Text.read(path, encoding) for path in ref or []])
    test_set, language = gather_test_set(models, TestChoice(test, split, columns, encoding), files, src, tgt)
    test_set.check(outputs)
    scorer = Scorer(language, tokenize, lowercase)

    systems = []
    for model, name in zip(models, short_names(models), strict=True):
        assert test_set.source is not None
        translator = search.load(model)
        languages = translator.source_language, translator.target_language
        translations = translator.stream(
            test_set.source.lines, with_glossary(options, search.glossary, languages, encoding)
        )
        shown = progress(translations, total=len(test_set.source.lines), desc=name, unit=" lines")
        systems.append(Text(str(model), [translation.text for translation in shown]))
    comparison = compare(systems + outputs, test_set, scorer, ter)
    print(json.dumps(json_of(comparison)) if as_json else as_text(comparison))
