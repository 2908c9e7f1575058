"""`nmt info`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from nmt.corpus import prepared, summary
from nmt.files import stored_kind
from nmt.store import MODEL_FILE, RUN_FILE, RunIndex, is_run, load_model


def describe(path: Path) -> dict[str, Any]:
    """What a prepared corpus, a run, a checkpoint or an export is."""
    if (path / prepared.MANIFEST).exists():
        return {"format": prepared.FORMAT, **summary.as_json(prepared.PreparedCorpus.open(path))}
    marker = RUN_FILE if is_run(path) else MODEL_FILE
    facts: dict[str, Any] = {"format": stored_kind(path / marker), "out": str(path)}
    if is_run(path):
        index = RunIndex.read(path)
        facts |= asdict(index)
        if not index.best and not index.last:
            return facts
    model = load_model(path)
    tokenizer = model.tokenizer
    return facts | {
        "source_language": model.direction.source,
        "target_language": model.direction.target,
        "directions": [{"src": src, "tgt": tgt} for src, tgt in model.language_pairs],
        "model": model.config.model.description,
        "weights": model.parameter_count,
        "vocabulary": {
            "kind": tokenizer.kind,
            "joint": tokenizer.joint,
            "source": len(tokenizer.source),
            "target": len(tokenizer.target),
        },
        "step": model.step,
        "pairs": model.pairs,
        "longest_source": model.first.longest_source,
        **model.scores,
    }
