import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from networks import with_direction

from nmt import Translator
from nmt.search.ranking import Finished
from nmt.text.languages import Direction
from nmt.text.learning import learn_conventions
from nmt.tokenizer import EOS
from nmt.tokenizer.vocabulary import SYMBOLS

CAPTIONS = (
    *[("A dog runs to Tom.", "Ein Hund läuft zu Tom."), ("The dog and I see Tom.", "Der Hund und ich sehen Tom.")],
    *[("Then I call Tom, and a cat.", "Dann rufe ich Tom, und eine Katze."), ("I pay.", "Ich zahle.")],
    *[("The cat sleeps.", "Die Katze schläft."), ("A cat runs to the dog.", "Eine Katze läuft zum Hund.")],
    *[("I pay and call the cat.", "Ich zahle und rufe die Katze."), ("Then a dog sleeps.", "Dann schläft ein Hund.")],
    ("I see the playing dog, and a playing cat.", "Ich sehe den Hund, und eine Katze."),
    ("A playing dog sleeps.", "Ein spielender Hund schläft."),
)  # fmt: skip


def taught(model):
    training = model.config.training.model_copy(update={"made_pairs": 0.1})
    return replace(model, config=model.config.model_copy(update={"training": training}))


@pytest.fixture(scope="session")
def translators(untrained, trained):
    """Old and new, of every tokenizer, and one that wants to write nothing but symbols."""
    symbols = untrained().tokenizer.target.symbols
    models = [
        untrained("word"),
        untrained("char", attention={"window": "local_p"}),
        taught(untrained(attention={"score": "none"}, favour=[EOS])),
        taught(untrained(favour=symbols)),
    ]
    return [trained, *(Translator.load(model, device="cpu") for model in models)]


class ScriptedSearcher:
    """Answers each text with what a script says, or else with the text itself. A symbol is written as its number."""

    attends, workers = False, 1

    def __init__(self, vocabulary, answers):
        self.vocabulary, self.answers, self.asked = vocabulary, answers, []

    def batch_size(self, options):
        return 256

    def length_limit(self, source_length, options):
        return 1000

    def search(self, queries, options, forbidden=None, meanwhile=None):
        ids_of = dict(zip(SYMBOLS, self.vocabulary.symbols, strict=True))
        for number, query in enumerate(queries):
            text = self.vocabulary.decode(query.ids)
            text = re.sub(f"[{SYMBOLS}]", lambda symbol: f"<{SYMBOLS.index(symbol[0])}>", text)
            self.asked.append(text)
            answer = self.answers.get(text, text)
            if isinstance(answer, list):  # one for each time that it is asked
                answer = answer[self.asked.count(text) - 1]
            answer = re.sub(r"<(\d)>", lambda symbol: SYMBOLS[int(symbol[1])], answer)
            pieces = self.vocabulary.encode_with_symbols(answer, ids_of)[0][: query.limit or None]
            attention = np.eye(len(pieces)) if pieces == query.ids else None
            yield number, [Finished(pieces, -1.0, attention, None)]


@pytest.fixture(scope="session")
def scripted_translator(untrained):
    """One with the conventions of a corpus, to be given a searcher."""

    @cache
    def translator_for(corpus, languages):
        sources, targets = zip(*corpus, strict=True)
        direction = Direction(*languages.split())
        conventions = (
            learn_conventions(sources, targets, direction.source),
            learn_conventions(targets, sources, direction.target),
        )
        model = with_direction(
            taught(untrained(longest_source=200)), languages=direction, conventions=conventions
        )
        return Translator.load(model, device="cpu")

    return translator_for


@pytest.fixture(scope="session")
def scripted(scripted_translator):
    """Translate a line by a script, with the conventions of a corpus. Gives the hypothesis, and what was asked."""

    def translate(line, answers=None, corpus=CAPTIONS, languages="en de", **options):
        translator = scripted_translator(tuple(corpus), languages)
        # The vocabulary spells most scripts in bytes, so lengths say nothing.
        translator = replace(translator, traits=replace(translator.traits, length_ratio=0.1))
        searcher = ScriptedSearcher(translator.model.tokenizer.source, answers or {})
        [translation] = replace(translator, searcher=searcher).translate([line], **options)
        return translation.hypotheses[0], searcher.asked

    return translate
