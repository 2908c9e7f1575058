"""`nmt serve`."""

import os

from nmt.batching import usable_cores
from nmt.commands.options import ServeFlags
from nmt.commands.process import OwnProcess
from nmt.commands.translating import load_translator, search_options, with_terms
from nmt.errors import import_extra, printable
from nmt.store import is_onnx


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
    for path in options.models:
        # The server's own threads take the cores.
        translator = load_translator(options, path, process, in_parallel=False)
        direction = translator.model.direction
        glossary_direction = glossary_direction or direction.label  # the first model's
        own = (
            options
            if direction.label == glossary_direction
            else options.model_copy(update={"glossary": None})
        )
        name = printable(path.resolve().name).encode(errors="replace").decode()
        while name in served:
            name += f"-{len(served) + 1}"
        served[name] = ServedModel(name, translator, with_terms(search, own, direction))
    api_key = options.api_key or os.environ.get("NMT_API_KEY")
    app.serve(list(served.values()), options.host, options.port, api_key, options.threads or usable_cores())
