"""Defines the server's routes, and listens for requests."""

import ipaddress
import logging
import socket
import traceback
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from nmt.errors import NmtError
from nmt.serving import page
from nmt.serving.batcher import Batcher
from nmt.serving.connections import ImpatientProtocol, while_connected
from nmt.serving.languages import codes_of, language_name, listing
from nmt.serving.models import ServedModel, detect
from nmt.serving.requests import MOST_BYTES, PageText, Text, Translate, read
from nmt.serving.translate import answer_to

logger = logging.getLogger(__name__)


def serve(models: Sequence[ServedModel], host: str, port: int, api_key: str | None, threads: int) -> None:
    """Listen at this address until the process is stopped."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        raise NmtError(
            f"cannot listen on {host}, port {port} ({error}).", "Try another `host` or `port`."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    ip, port, *_ = listener.getsockname()
    if not api_key and not ipaddress.ip_address(ip).is_loopback:
        logger.warning(
            "anyone who can reach %s can use this server. Add --api-key, or set NMT_API_KEY.", host
        )
    for model in models:
        logger.info("%s: %s to %s", model.name, model.source, model.target)
    in_url = f"[{ip}]" if family == socket.AF_INET6 else ip
    logger.info("Serving at http://%s:%d", in_url, port)
    make_server(models, api_key, threads).run([listener])


def make_server(models: Sequence[ServedModel], api_key: str | None, threads: int) -> uvicorn.Server:
    config = uvicorn.Config(
        make_app(models, api_key, threads),
        http=ImpatientProtocol,
        log_level="error",
        access_log=False,  # a query string holds the user's text
        h11_max_incomplete_event_size=MOST_BYTES,
    )
    return uvicorn.Server(config)


def make_app(models: Sequence[ServedModel], api_key: str | None, threads: int) -> FastAPI:
    app = FastAPI(
        title="LibreTranslate",  # GNOME Dialect connects to nothing else
        description="This is nmt, which speaks LibreTranslate's protocol.",
        version=version("nmt"),
        openapi_url="/spec",
        docs_url=None,
        redoc_url=None,
        exception_handlers={HTTPException: _refusal},
    )
    if api_key:  # without one, any site that the user visits could read the models' answers
        app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"])
    batcher = Batcher(threads)
    home = page.home(models, bool(api_key))
    languages = listing([model.translator.model.direction for model in models])

    async def queued(request: Request, kind: type[Text], answer: Callable[..., Any]) -> Any:
        """Read a request, queue it and answer it. Any failure becomes an HTTP error."""
        asked = await read(request, kind, api_key)
        try:
            with batcher.admitted(asked.texts) as lane:
                return await while_connected(request, answer(asked, models, lane))
        except HTTPException:
            raise
        except NmtError as error:  # its fix is for someone who can give options
            raise HTTPException(400, error.cause) from None
        except Exception as error:  # uvicorn would log its message, which may quote the request
            logger.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            raise HTTPException(500, "nmt has failed. Its log says where.") from None

    @app.post("/translate", openapi_extra=_takes(Translate))
    async def translate(request: Request) -> Response:
        return JSONResponse(await queued(request, Translate, answer_to))

    @app.post("/detect", openapi_extra=_takes(Text))
    async def detect_language(request: Request) -> Response:
        asked = await read(request, Text, api_key)
        return JSONResponse(detect(models, " ".join(asked.texts)))

    @app.get("/languages")
    @app.api_route("/languages", methods=["POST", "HEAD"], include_in_schema=False)
    async def list_languages() -> Response:
        return JSONResponse(languages)

    @app.get("/frontend/settings")
    async def settings() -> Response:
        return JSONResponse(_settings(models, bool(api_key)))

    @app.get("/health")
    @app.head("/health", include_in_schema=False)
    async def health() -> Response:
        return JSONResponse({"status": "ok"})

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def show_page() -> Response:
        return HTMLResponse(home)

    @app.post("/", include_in_schema=False)
    async def show_attention(request: Request) -> Response:
        return HTMLResponse(await queued(request, PageText, page.cards))

    return app


def _settings(models: Sequence[ServedModel], needs_key: bool) -> dict[str, Any]:
    """Describe the server as LibreTranslate's /frontend/settings does."""
    first = {"source": codes_of(models[0].source)[0], "target": codes_of(models[0].target)[0]}
    return {
        "charLimit": Text.most_chars,
        "keyRequired": needs_key,
        "apiKeys": needs_key,
        "language": {side: {"code": code, "name": language_name(code)} for side, code in first.items()},
        "models": [{"name": each.name, "source": each.source, "target": each.target} for each in models],
        "frontendTimeout": 500,
        "suggestions": False,
        "filesTranslation": False,
        "supportedFilesFormat": [],
    }


async def _refusal(_: Request, error: HTTPException) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


def _takes(kind: type[Text]) -> dict[str, Any]:
    """Describe a route's body for /spec. FastAPI cannot, since the routes read their bodies themselves."""
    schema = {"schema": kind.model_json_schema()}
    kinds = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")
    return {"requestBody": {"content": dict.fromkeys(kinds, schema)}}
