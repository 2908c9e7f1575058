"""`nmt evaluate`."""

from dataclasses import replace

from nmt.commands.options import EvaluateFlags
from nmt.commands.process import Process
from nmt.commands.translating import (
    FaultCounts,
    has_term,
    load_translator,
    search_options,
    warn_of_unused,
    with_terms,
)
from nmt.errors import NmtError
from nmt.evaluation.comparison import Comparison, compare
from nmt.evaluation.held_out import TestChoice, gather_test_set
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.outputs import translate_and_score
from nmt.evaluation.systems import TestSet, Text, short_names
from nmt.store import load_model
from nmt.translation.options import SearchOptions


def evaluate(options: EvaluateFlags, process: Process) -> list[Comparison]:
    """One comparison, or one for each direction of a model that has several."""
    search = search_options(options)
    if not options.models and not options.hyp:
        raise NmtError(
            "There is nothing to score.", "Name a model, or give `hyp=FILE`, `ref=FILE` and `tgt=LANG`."
        )
    if not (options.models or options.tgt or options.tokenize):
        raise NmtError(
            "this needs its language, which chooses BLEU's tokenizer.", "Add `tgt=LANG`.", option="hyp"
        )
    files = [Text.read(path, options.encoding) for path in options.hyp]
    source = Text.read(options.source, options.encoding) if options.source else None
    given = TestSet(source, [Text.read(path, options.encoding) for path in options.ref])
    choice = TestChoice(options.test, options.split, options.columns, options.encoding)
    first = load_model(options.models[0]) if options.models else None
    if first is None:
        return [_evaluate(options, process, search, choice, given, files)]
    has_several = len(first.directions) > 1
    if files or given.references or not has_several:  # files are of one direction
        directions = first.facing(options.src, options.tgt).language_pairs
    else:
        directions = choice.directions_of(first.narrowed(options.src, options.tgt))
        for other in map(load_model, options.models[1:]):  # if they share none, that is refused below
            labels = [direction.label for direction in other.language_pairs]
            directions = [direction for direction in directions if direction.label in labels] or directions
    comparisons = []
    for direction in directions:
        own = options.model_copy(update={"src": direction.source, "tgt": direction.target})
        comparison = _evaluate(own, process, search, choice, given, files)
        comparisons.append(replace(comparison, direction=direction if has_several else None))
    return comparisons


def _evaluate(
    options: EvaluateFlags,
    process: Process,
    search: SearchOptions,
    choice: TestChoice,
    given: TestSet,
    files: list[Text],
) -> Comparison:
    test, language = gather_test_set(options.models, choice, given, options.src, options.tgt)
    test.check(files)
    scorer = Scorer(language, options.tokenize, options.lowercase)

    # Beside a test set, the columns are that set's.
    for_terms = options.model_copy(update={"columns": None}) if options.test else options
    systems = []
    for model, name in zip(options.models, short_names(options.models), strict=True):
        translator = load_translator(options, model, process)
        own_search = with_terms(search, for_terms, translator.model.direction)
        output = translate_and_score(translator, test, scorer, own_search, name)
        faults = FaultCounts()
        for number, translation in enumerate(output.translations, 1):
            faults.add(number, translation.hypotheses[0].faults)
        faults.warn(name)
        if options.glossary and not has_term(own_search, (each.source for each in output.translations)):
            warn_of_unused(options.glossary, own_search)
        systems.append(Text(str(model), output.text.lines))
    return compare(systems + files, test, scorer, options.ter)
