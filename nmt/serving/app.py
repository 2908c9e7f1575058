"""The routes, and the process that listens."""

import ipaddress
import logging
import socket
import traceback
from collections.abc import Awaitable, Sequence
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from nmt.errors import NmtError
from nmt.serving import page
from nmt.serving.batcher import Batcher, QueueFullError
from nmt.serving.models import ServedModel, codes_of, detect, language_name, languages
from nmt.serving.requests import MOST_BYTES, MOST_CHARS, PageText, Text, Translate, read
from nmt.serving.translate import answer_to

logger = logging.getLogger(__name__)


def serve(models: Sequence[ServedModel], host: str, port: int, api_key: str | None, threads: int) -> None:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        raise NmtError(
            f"cannot listen on {host}, port {port} ({error}). Try another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    ip, port, *_ = listener.getsockname()
    if not api_key and not ipaddress.ip_address(ip).is_loopback:
        logger.warning(
            "anyone who can reach %s can use this server. Add --api-key, or set NMT_API_KEY.", host
        )
    config = uvicorn.Config(
        make_app(models, api_key, threads),
        log_level="error",
        access_log=False,  # a query string holds the user's text
        h11_max_incomplete_event_size=MOST_BYTES,
    )
    for model in models:
        logger.info("%s: %s to %s", model.name, model.source, model.target)
    logger.info("Serving at http://%s:%d", f"[{ip}]" if ":" in ip else ip, port)
    uvicorn.Server(config).run([listener])


def make_app(models: Sequence[ServedModel], api_key: str | None, threads: int) -> FastAPI:
    title = "nmt, in LibreTranslate's protocol"
    app = FastAPI(title=title, version=version("nmt"), openapi_url="/spec", docs_url=None, redoc_url=None)
    batcher, home, listed = Batcher(threads), page.home(models, bool(api_key)), languages(models)
    for kind in (HTTPException, NmtError, QueueFullError):
        app.add_exception_handler(kind, _refusal)
    if api_key:  # without one, any site that the user visits could read the models' answers
        app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"])

    @app.post("/translate", openapi_extra=_takes(Translate))
    async def translate(request: Request) -> Response:
        asked = await read(request, Translate, api_key)
        with batcher.admitted(asked.texts) as lane:
            return JSONResponse(await _logging_no_text(answer_to(asked, models, lane)))

    @app.post("/detect", openapi_extra=_takes(Text))
    async def detect_language(request: Request) -> Response:
        return JSONResponse(detect(models, " ".join((await read(request, Text, api_key)).texts)))

    @app.get("/languages")
    @app.post("/languages", include_in_schema=False)
    async def list_languages() -> Response:
        return JSONResponse(listed)

    @app.get("/frontend/settings")
    async def settings() -> Response:
        first = {"source": codes_of(models[0].source)[0], "target": codes_of(models[0].target)[0]}
        return JSONResponse(
            {
                "charLimit": MOST_CHARS,
                "keyRequired": bool(api_key),
                "apiKeys": bool(api_key),
                "language": {
                    side: {"code": code, "name": language_name(code)} for side, code in first.items()
                },
                "models": [
                    {"name": each.name, "source": each.source, "target": each.target} for each in models
                ],
                "frontendTimeout": 500,
                "suggestions": False,
                "filesTranslation": False,
                "supportedFilesFormat": [],
            }
        )

    @app.get("/health")
    async def health() -> Response:
        return JSONResponse({"status": "ok"})

    @app.get("/", include_in_schema=False)
    async def show_page() -> Response:
        return HTMLResponse(home)

    @app.post("/", include_in_schema=False)
    async def show_attention(request: Request) -> Response:
        asked = await read(request, PageText, api_key)
        with batcher.admitted(asked.texts) as lane:
            return HTMLResponse(await _logging_no_text(page.cards(asked, models, lane)))

    return app


async def _logging_no_text(work: Awaitable[Any]) -> Any:
    """uvicorn would log a bug's message, which may quote the request."""
    try:
        return await work
    except (HTTPException, NmtError, QueueFullError):
        raise
    except Exception as error:
        logger.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        raise HTTPException(500, "nmt has failed. Its log says where.") from None


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, QueueFullError):
        return JSONResponse({"error": "too many requests are waiting. Try again."}, 429, {"Retry-After": "1"})
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    return JSONResponse({"error": error.cause if isinstance(error, NmtError) else str(error)}, 400)


def _takes(kind: type[Text]) -> dict[str, Any]:
    schema = {"schema": kind.model_json_schema()}
    kinds = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")
    return {"requestBody": {"content": dict.fromkeys(kinds, schema)}}
