"""A translation as a line of `--format jsonl`."""

import json
from pathlib import Path
from typing import Any

from nmt.commands.options import TranslateFlags
from nmt.translation.results import Hypothesis, Translation, word_links


def as_jsonl(translation: Translation, options: TranslateFlags) -> str:
    hypotheses = [_fields(hypothesis, translation.source, options) for hypothesis in translation.hypotheses]
    line = json.dumps({"source": translation.source, "hypotheses": hypotheses}, ensure_ascii=False)
    for separator in "\x85\u2028\u2029":  # JSON allows them bare, but some readers end a line there
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line


def _fields(hypothesis: Hypothesis, source: str, options: TranslateFlags) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "text": hypothesis.text,
        "score": hypothesis.score,
        "confidence": round(hypothesis.confidence, 4),
        "faults": hypothesis.faults,
        "outcome": hypothesis.outcome,
        "kept": hypothesis.kept,
    }
    if options.memory:
        fields["match"] = hypothesis.match
    attention = hypothesis.attention
    if options.attention:
        fields["attention"] = None
        if attention:
            weights = [[round(weight, 6) for weight in row] for row in attention.weights]
            fields["attention"] = vars(attention) | {"weights": weights}
    if options.links:
        fields["links"] = word_links(attention, source) if attention else None
    return fields


def is_jsonl_output(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        line = file.readline()
    return line.startswith(b'{"source": ') and b'"hypotheses": [' in line
