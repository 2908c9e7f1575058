"""`nmt serve`."""

import os
from collections.abc import Iterator
from pathlib import Path

from nmt.batching import usable_cores
from nmt.commands.options import ServeFlags
from nmt.commands.process import OwnProcess
from nmt.commands.translating import load_translator, search_options, with_terms
from nmt.errors import import_extra, printable
from nmt.store import is_onnx, load_model
from nmt.text.languages import Direction


def serve(options: ServeFlags, process: OwnProcess) -> None:
    """Returns once the server has been stopped."""
    for module in ("fastapi", "uvicorn", "python_multipart"):
        import_extra(module, "serve")
    from nmt.serving import app
    from nmt.serving.models import ServedModel

    search = search_options(options)
    if not all(map(is_onnx, options.models)):
        from nmt.backends.devices import keep_memory_flat

        keep_memory_flat()
    served: dict[str, ServedModel] = {}
    glossary_direction = None
    for path, direction, name in _directions(options):
        # The server's own threads take the cores.
        translator = load_translator(options, path, process, direction, in_parallel=False)
        glossary_direction = glossary_direction or direction.label  # the first model's
        is_first = direction.label == glossary_direction
        own = options if is_first else options.model_copy(update={"glossary": None, "memory": []})
        while name in served:
            name += f"-{len(served) + 1}"
        served[name] = ServedModel(name, translator, with_terms(search, own, direction))
    api_key = options.api_key or os.environ.get("NMT_API_KEY")
    app.serve(list(served.values()), options.host, options.port, api_key, options.threads or usable_cores())


def _directions(options: ServeFlags) -> Iterator[tuple[Path, Direction, str]]:
    """Each is served as a model of its own, under the name given here."""
    for path in options.models:
        directions = load_model(path).narrowed(options.src, options.tgt).language_pairs
        name = printable(path.resolve().name).encode(errors="replace").decode()
        for direction in directions:
            yield path, direction, f"{name}-{direction.name}" if len(directions) > 1 else name
