import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import yaml
from typer import Argument

from nmt.cli.options import Json
from nmt.files import packaged, stored_kind


def info(
    path: Annotated[
        Path, Argument(metavar="PATH", help="A prepared corpus, a run, a checkpoint or an export.")
    ],
    as_json: Json = False,
) -> None:
    """Say what a stored folder is."""
    show(describe(path), as_json)


def configs(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="A config to print, with every key.")] = None,
) -> None:
    """List the shipped configs, or print one as it resolves."""
    from nmt.config import load_config

    if name:
        show(load_config(name).model_dump(), as_json=False)
        return
    folder = packaged("configs")
    for path in sorted(folder.rglob("*.yaml"), key=lambda path: (path.parent, path.name)):
        about = path.read_text("utf-8").partition("\n")[0].removeprefix("# ")
        print(f"{path.relative_to(folder).with_suffix('').as_posix():24}{about}")


def show(facts: Mapping[str, Any], as_json: bool) -> None:
    print(
        json.dumps(facts) if as_json else yaml.safe_dump(facts, sort_keys=False, allow_unicode=True).rstrip()
    )


def describe(path: Path) -> dict[str, Any]:
    from nmt.corpus import prepared, summary
    from nmt.store import MODEL_FILE, RunIndex, is_run, load_model

    if (path / prepared.MANIFEST).exists():
        return {"format": prepared.FORMAT, **summary.as_json(prepared.PreparedCorpus.open(path))}
    facts: dict[str, Any] = {
        "format": stored_kind(path / ("run.json" if is_run(path) else MODEL_FILE)),
        "out": str(path),
    }
    if is_run(path):
        index = RunIndex.read(path)
        facts |= asdict(index)
        if not index.best + index.last:
            return facts
    model = load_model(path)
    tokenizer = model.tokenizer
    return facts | {
        "source_language": model.direction.source,
        "target_language": model.direction.target,
        "model": model.config.model.description,
        "weights": model.parameter_count,
        "vocabulary": {
            "kind": tokenizer.kind,
            "joint": tokenizer.joint,
            "source": len(tokenizer.source),
            "target": len(tokenizer.target),
        },
        **model.facts.model_dump(include={"step", "pairs", "longest_source"}),
        **model.facts.scores,
    }
