"""Closes connections that send nothing, and stops work for clients that have gone."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from uvicorn.protocols.http.h11_impl import H11Protocol

SECONDS_FOR_HEADERS = 10

Result = TypeVar("Result")


class ImpatientProtocol(H11Protocol):
    """Closes a connection that is slow to send a request's headers.

    uvicorn's own timer does not serve: it starts only after an answer, and any byte stops it for good.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(SECONDS_FOR_HEADERS, self._close_if_idle)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(SECONDS_FOR_HEADERS, self._close_if_idle)
        super().on_response_complete()

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()


async def while_connected(request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    """Wait for the work's result, but cancel the work if the client disconnects first."""
    working = asyncio.create_task(work)
    leaving = asyncio.ensure_future(
        request.receive()
    )  # the body has been read, so only a disconnect can come
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise HTTPException(400, "the client has gone.")
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
