from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.cli.options import Encoding, SearchFlags, exit_on_sigterm, with_glossary, with_search_flags
from nmt.errors import import_extra, printable


@with_search_flags
def serve(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Runs, checkpoints or exports.")],
    host: Annotated[str, Option(help="The address to listen on; 0.0.0.0 is all of them.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 5000,
    api_key: Annotated[
        str | None, Option(metavar="KEY", envvar="NMT_API_KEY", help="What every request must give.")
    ] = None,
    encoding: Encoding = None,
    *,
    search: SearchFlags,
) -> None:
    """Translate over HTTP, in LibreTranslate's protocol, with a page that shows attention."""
    for module in ("fastapi", "uvicorn", "python_multipart"):
        import_extra(module, "serve")
    from nmt.batching import usable_cores
    from nmt.serving import app
    from nmt.serving.models import ServedModel
    from nmt.store import is_onnx
    from nmt.text.languages import Direction

    if not all(map(is_onnx, models)):
        from nmt.backends.devices import keep_memory_flat

        keep_memory_flat()
    options, served = search.options(encoding), dict[str, ServedModel]()
    for path in models:
        translator = search.load(path, in_parallel=False)  # the server's own threads take the cores
        languages = translator.model.direction
        first = next(iter(served.values()), None)
        has_terms = not first or languages.label == Direction(first.source, first.target).label
        own = with_glossary(options, search.glossary if has_terms else None, languages, encoding)
        name = printable(path.resolve().name).encode(errors="replace").decode()
        while name in served:
            name += f"-{len(served) + 1}"
        served[name] = ServedModel(name, translator, own)
    exit_on_sigterm()  # uvicorn finishes the requests in hand, and then passes the signal on
    app.serve(list(served.values()), host, port, api_key, search.threads or usable_cores())
