"""Reads a request's fields from JSON, a form or the query string, and checks their size, encoding and types.

Clients such as GNOME Dialect tell errors apart by their words, so those of keys and limits are LibreTranslate's.
"""

import asyncio
import json
import secrets
from typing import Annotated, Any, ClassVar, Literal, TypeVar
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import ClientDisconnect

MOST_BYTES, MOST_TEXTS = 1 << 20, 1000
SECONDS_TO_SEND = 30

Language = Annotated[str, Field(min_length=1, max_length=35)]


class Text(BaseModel):
    most_chars: ClassVar[int] = 50_000

    q: str | list[str]
    api_key: str | None = None

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class PageText(Text):
    most_chars = 400

    source: Language = "auto"


class Translate(Text):
    source: Language
    target: Language
    format: Literal["text", "html"] = "text"
    alternatives: Annotated[int, Field(ge=0)] = 0
    model: str | None = None
    confidence: bool = False


Asked = TypeVar("Asked", bound=Text)


async def read(request: Request, kind: type[Asked], api_key: str | None) -> Asked:
    """Read a request as a `kind`, or raise the HTTP error that says what is wrong with it."""
    try:
        sent = await _fields(request)
        # Clients send an option that they do not use as null, or empty.
        fields = {key: value for key, value in sent.items() if key == "q" or value}
        if api_key:
            _check_key(str(fields.get("api_key", "")), api_key)
        asked = kind.model_validate(fields)
        json.dumps(
            fields, ensure_ascii=False
        ).encode()  # raises on half a surrogate pair, which JSON can spell
    except ValidationError as error:
        fault = error.errors()[0]
        raise HTTPException(400, f"{fault['loc'][0]}: {fault['msg'].lower()}.") from None
    except UnicodeError:
        raise HTTPException(400, "the request is not valid UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"the request cannot be read: {error}.") from None
    if sum(map(len, asked.texts)) > kind.most_chars:
        raise HTTPException(413, f"the request exceeds character limit ({kind.most_chars:,}). Split it.")
    if len(asked.texts) > MOST_TEXTS:
        raise HTTPException(413, f"the request exceeds text limit ({MOST_TEXTS:,}). Split it.")
    return asked


def _check_key(given: str, api_key: str) -> None:
    if not given:
        raise HTTPException(403, "Please contact the server operator to obtain an API key")
    if not secrets.compare_digest(given.encode(), api_key.encode("utf-8", "surrogateescape")):
        raise HTTPException(403, "Invalid API key")


async def _fields(request: Request) -> dict[str, Any]:
    """Join the fields of the query string and of the body. The body's win."""
    kind = request.headers.get("content-type", "").lower()
    query = request.scope["query_string"].decode()
    body = await _body(request)
    text = body.decode("utf-8-sig")
    if "json" in kind and text:
        if not isinstance(fields := json.loads(text), dict):
            raise HTTPException(400, "the JSON must be an object, with q among its fields.")
        return _grouped(_pairs(query)) | fields
    if not kind.startswith("multipart/"):
        return _grouped(_pairs(query) + _pairs(text))

    async def again() -> dict[str, Any]:  # Starlette's parser wants to receive the body itself
        return {"type": "http.request", "body": body}

    async with Request(request.scope, again).form(max_files=0, max_fields=2 * MOST_TEXTS) as form:
        return _grouped(_pairs(query) + form.multi_items())


def _pairs(encoded: str) -> list[tuple[str, Any]]:
    """Parse a form as strict UTF-8. Starlette would read unescaped bytes as Latin-1, and replace bad ones."""
    return [*parse_qsl(encoded, keep_blank_values=True, errors="strict", max_num_fields=2 * MOST_TEXTS)]


def _grouped(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a dict of a form's fields, in which a repeated q is a list."""
    fields = dict(pairs)
    texts = [value for key, value in pairs if key == "q"]
    if len(texts) > 1:
        fields["q"] = texts
    return fields


async def _body(request: Request) -> bytes:
    """Receive the body, within the limits on its size and its time."""
    too_large = f"a request holds at most {MOST_BYTES:,} bytes. Split it."
    body = bytearray()
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise HTTPException(413, too_large)
    try:
        async with asyncio.timeout(SECONDS_TO_SEND):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MOST_BYTES:
                    raise HTTPException(413, too_large)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(400, f"the request did not arrive whole in {SECONDS_TO_SEND} seconds.") from None
    return bytes(body)
