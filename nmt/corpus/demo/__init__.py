"""The built-in demo: a synthetic English-German corpus, drawn from the grammar in data/demo."""

import random
import re
from collections.abc import Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import yaml

from nmt.corpus.demo.words import PLURAL_COLUMN, Noun, Verb, by_number
from nmt.files import packaged

SEED = 2015
SIZES = {"test": 300, "valid": 300, "train": 12_000}
MIN_WORDS, MAX_WORDS = 3, 40

T = TypeVar("T")


class Phrase(NamedTuple):
    en: str = ""
    de: str = ""


class NounPhrase(NamedTuple):
    words: Phrase
    relative: Phrase = Phrase()
    plural: bool = False


def demo_pairs(split: str) -> list[tuple[str, str]]:
    """The (English, German) pairs of train, valid or test. No sentence occurs twice in the corpus."""
    return list(_corpus()[split])


@cache
def _corpus() -> dict[str, list[tuple[str, str]]]:
    writer = SentenceWriter(SEED)
    splits: dict[str, list[tuple[str, str]]] = {}
    seen: set[str] = set()
    for split, size in SIZES.items():
        pairs = splits[split] = []
        while len(pairs) < size:
            pair = writer.sentence()
            if seen.isdisjoint(pair) and all(MIN_WORDS <= len(side.split()) <= MAX_WORDS for side in pair):
                seen.update(pair)
                pairs.append(pair)
    return splits


def _load(name: str) -> dict[str, Any]:
    return yaml.safe_load((packaged("data/demo") / name).read_text(encoding="utf-8"))


def _tidy(text: str) -> str:
    """Close the gaps of empty slots, drop a comma that meets other punctuation, and capitalise."""
    text = re.sub(r"[ ,]+(?=[,.?])", "", " ".join(text.split()))
    return text[0].upper() + text[1:]


class SentenceWriter:
    """Draws sentences in both languages at once."""

    def __init__(self, seed: int) -> None:
        # Of Random's methods only random() is promised to give the same numbers in every Python.
        self.random = random.Random(seed).random
        self.grammar, self.lexicon = _load("grammar.yaml"), _load("lexicon.yaml")
        self.patterns = [pattern for pattern in self.grammar["sentences"] for _ in range(pattern["weight"])]
        self.nouns = {
            kind: [Noun.parse(*entry) for entry in group["words"].items()]
            for kind, group in self.lexicon["nouns"].items()
        }
        self.verbs = [
            Verb.parse(english, german, group, self.grammar["perfect_auxiliaries"])
            for group in self.lexicon["verbs"]
            for english, german in group["words"].items()
        ]
        self.used: list[object] = []  # the words of the sentence so far

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random() * len(options))]

    def pick_unused(self, options: Sequence[T]) -> T:
        choice = self.pick([option for option in options if option not in self.used] or options)
        self.used.append(choice)
        return choice

    def happens(self, event: str) -> bool:
        return self.random() < self.grammar["chances"][event]

    def sentence(self) -> tuple[str, str]:
        self.used = []
        pattern = self.pick(self.patterns)
        timed = self.pick(list(pattern["clauses"]))  # times in several clauses would contradict each other
        english, german = {}, {}
        for name, group in pattern["clauses"].items():
            time_first = f"{name}.time_first" in pattern["en"]
            english[name], german[name] = self.clause(
                self.pick(self.grammar["tense_groups"][group]),
                with_time=time_first or (name == timed and self.happens("time")),
                time_first=time_first,
            )
        return _tidy(pattern["en"].format_map(english)), _tidy(pattern["de"].format_map(german))

    def clause(
        self, tense: str, with_time: bool, time_first: bool
    ) -> tuple[SimpleNamespace, SimpleNamespace]:
        verb = self.pick_unused(self.verbs)
        subject = self.subject(verb, tense)
        slots = {"subject": Phrase(*map(" ".join, zip(subject.words, subject.relative, strict=True)))}
        if with_time:
            slots["time"] = Phrase(*self.pick(list(self.grammar["tenses"][tense]["times"].items())))
        if verb.places and self.happens("place"):
            slots["place"] = self.place(verb)
        # In English a place or time after a relative clause could belong to either clause.
        ends_with_object = "place" not in slots and (time_first or not with_time)
        slots |= self.objects(verb, tense if ends_with_object else None)
        return self.arrange(verb, tense, subject.plural, slots)

    def arrange(
        self, verb: Verb, tense: str, plural: bool, slots: dict[str, Phrase]
    ) -> tuple[SimpleNamespace, SimpleNamespace]:
        """A clause in every order of each language."""

        def orders(language: str) -> SimpleNamespace:
            words = dict.fromkeys(["subject", "objects", "relative", "place", "time"], "")
            words |= {slot: getattr(phrase, language) for slot, phrase in slots.items()}
            words |= verb.conjugated(self.grammar["tenses"][tense][language], plural)
            patterns = self.grammar["orders"][language]
            return SimpleNamespace(**{name: order.format_map(words) for name, order in patterns.items()})

        return orders("en"), orders("de")

    def subject(self, verb: Verb, host_tense: str | None) -> NounPhrase:
        if self.happens("pronoun"):
            pronoun = self.pick(self.lexicon["pronouns"])
            return NounPhrase(Phrase(pronoun["en"], pronoun["de"]), plural=pronoun["plural"])
        return self.noun_phrase({"case": "nominative", "kinds": verb.subjects}, host_tense)

    def objects(self, verb: Verb, host_tense: str | None) -> dict[str, Phrase]:
        """The slots of a verb's objects; only the last may have a relative clause."""
        found = [
            self.noun_phrase(role, host_tense if role is verb.objects[-1] else None) for role in verb.objects
        ]
        if not found:
            return {}
        words = Phrase(" ".join(each.words.en for each in found), " ".join(each.words.de for each in found))
        return {"objects": words, "relative": found[-1].relative}

    def place(self, verb: Verb) -> Phrase:
        return self.noun_phrase(self.lexicon["places"][self.pick(verb.places)], None).words

    def noun_phrase(self, role: dict[str, Any], host_tense: str | None) -> NounPhrase:
        """A noun that fills `role`. Given the tense of its clause, it may get a relative clause."""
        kind, case = self.pick(role["kinds"]), role["case"]
        group, noun = self.lexicon["nouns"][kind], self.pick_unused(self.nouns[kind])
        plural = len(noun.english) > 1 and self.happens("plural")
        column = PLURAL_COLUMN if plural else noun.gender
        determiner_name = self.pick(group["determiners"])
        determiner = self.grammar["determiners"][determiner_name]

        english, german = noun.english[plural], noun.declined(case, plural)
        if self.happens("adjective"):
            adjective, stem = self.pick_unused(list(group["adjectives"].items()))
            ending = self.grammar["adjective_endings"][determiner["adjectives"]][case].split()[column]
            english, german = f"{adjective} {english}", f"{stem}{ending} {german}"
        english_article = by_number(determiner["en"], plural)
        if english_article == "a" and english[0] in "aeiou":
            english_article = "an"
        german_article = f"{role.get('de', '')} {determiner['de'][case].split()[column]}"

        relative = Phrase()
        if host_tense and determiner_name == "the" and self.happens("relative"):
            relative = self.relative_clause(kind, column, host_tense)
        else:  # "zu dem Markt, der ..." keeps its article
            german_article = self.grammar["contractions"].get(german_article, german_article)
        words = Phrase(f"{role.get('en', '')} {english_article} {english}", f"{german_article} {german}")
        return NounPhrase(words, relative, plural)

    def relative_clause(self, kind: str, column: int, host_tense: str) -> Phrase:
        """A clause with a noun of `kind` as its subject or object; empty if no verb suits it."""
        tense = "past" if host_tense == "past" else self.pick(["past", "present"])
        subject_pronoun = self.lexicon["nouns"][kind].get("relative")
        if subject_pronoun and self.happens("subject_relative"):
            verb = self.pick_unused([verb for verb in self.verbs if kind in verb.subjects])
            pronoun, case, plural = subject_pronoun, "nominative", column == PLURAL_COLUMN
            slots = self.objects(verb, None)
        elif verbs := [verb for verb in self.verbs if verb.takes_direct_object(kind)]:
            verb = self.pick_unused(verbs)
            subject = self.subject(verb, None)
            pronoun, case, plural = "that", "accusative", subject.plural
            slots = {"subject": subject.words}
        else:
            return Phrase()
        if verb.places and self.happens("place"):
            slots["place"] = self.place(verb)
        english, german = self.arrange(verb, tense, plural, slots)
        german_pronoun = self.grammar["relative_pronouns"][case].split()[column]
        return Phrase(f"{pronoun} {english.statement}", f", {german_pronoun} {german.verb_last},")
