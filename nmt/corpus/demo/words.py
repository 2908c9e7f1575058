"""The demo's nouns and verbs: reading their entries in lexicon.yaml, and inflecting them."""

from dataclasses import dataclass
from typing import Any

GENDERS = {"der": 0, "die": 1, "das": 2}  # columns of the tables in grammar.yaml
PLURAL_COLUMN = 3


def by_number(forms: str, plural: bool) -> str:
    """One of "singular/plural"; a single form serves for both."""
    return forms.split("/")[-1 if plural else 0]


@dataclass(frozen=True, eq=False)
class Noun:
    english: list[str]  # singular, and plural if it has one
    german: list[str]  # singular, plural, and the oblique singular of a weak noun
    gender: int

    @classmethod
    def parse(cls, english: str, german: str) -> "Noun":
        article, forms = german.split(" ", 1)
        return cls(english.split(", "), forms.split(", "), GENDERS[article])

    def declined(self, case: str, plural: bool) -> str:
        if plural:
            form = self.german[1]
            return form + "n" if case == "dative" and not form.endswith(("n", "s")) else form
        is_weak = len(self.german) == 3
        return self.german[2 if is_weak and case != "nominative" else 0]


@dataclass(frozen=True, eq=False)
class Verb:
    forms: dict[str, str]  # by the names that the tenses of grammar.yaml use
    subjects: list[str]
    objects: list[dict[str, Any]]
    places: list[str]

    @classmethod
    def parse(cls, english: str, german: str, group: dict[str, Any], auxiliaries: dict[str, str]) -> "Verb":
        base, past, ing = english.split(", ")
        infinitive, third_person, perfect = german.split(", ")
        particle, _, stem = infinitive.rpartition("|")
        auxiliary, participle = perfect.split()
        forms = {
            "base": base,
            "past": past,
            "ing": ing,
            "infinitive": particle + stem,
            "particle": particle,
            "present": f"{third_person}/{stem}",
            "perfect": auxiliaries[auxiliary],
            "participle": participle,
        }
        return cls(forms, group["subjects"], group.get("objects", []), group.get("places", []))

    def conjugated(self, patterns: dict[str, str], plural: bool) -> dict[str, str]:
        """The verb's slots in a clause, from one language's patterns for a tense."""
        forms = {name: by_number(form, plural) for name, form in self.forms.items()}
        return {slot: by_number(pattern, plural).format_map(forms) for slot, pattern in patterns.items()}

    def takes_direct_object(self, kind: str) -> bool:
        if len(self.objects) != 1:
            return False
        role = self.objects[0]
        return role["case"] == "accusative" and "de" not in role and kind in role["kinds"]
