"""Hands a long body to its view as it arrives. Django's own handler first takes all of it onto disk, from anyone."""

import asyncio
import io
from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestAborted, RequestDataTooBig
from django.core.handlers.asgi import ASGIHandler
from django.db import connection

BLOCK_BYTES = 2**20
BLOCKS_AHEAD = 16
LONGEST_SILENCE_SECONDS = 600

Message = dict[str, Any]


class ArrivingBody(io.RawIOBase):
    """The event loop fills it, and the view's thread reads it."""

    def __init__(self, receive: Callable[[], Awaitable[Message]], declared_bytes: int) -> None:
        self.receive, self.declared_bytes, self.loop = receive, declared_bytes, asyncio.get_running_loop()
        self.blocks: asyncio.Queue[bytes | None] = asyncio.Queue(BLOCKS_AHEAD)
        self.block, self.received_bytes, self.is_read = io.BytesIO(), 0, False
        self.is_wanted, self.has_ended = True, asyncio.Event()

    async def fill(self) -> None:
        """Ends the blocks with an empty one, or with None if the client has gone."""
        block, more = bytearray(), True
        try:
            while more:
                message = await asyncio.wait_for(self.receive(), LONGEST_SILENCE_SECONDS)
                if message["type"] == "http.disconnect":
                    raise ConnectionResetError
                block += message.get("body", b"")
                more = message.get("more_body", False)
                if block and (len(block) >= BLOCK_BYTES or not more):
                    self.received_bytes += len(block)
                    await self._offer(bytes(block))
                    block.clear()
        except (ConnectionResetError, TimeoutError):
            await self._offer(None)
            raise RequestAborted from None
        finally:
            self.has_ended.set()
        await self._offer(b"")

    async def _offer(self, block: bytes | None) -> None:
        if self.is_wanted:
            await self.blocks.put(block)

    async def skip_rest(self) -> None:
        self.is_wanted = False
        while not self.blocks.empty():
            self.blocks.get_nowait()
        await self.has_ended.wait()

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        while not (count := self.block.readinto(target)) and not self.is_read:
            block = self._next_block()
            self.block, self.is_read = io.BytesIO(block), not block
        return count

    def _next_block(self) -> bytes:
        if max(self.declared_bytes, self.received_bytes) > settings.UPLOAD_MAX_BYTES:
            raise RequestDataTooBig(f"One upload may hold {settings.UPLOAD_MAX_BYTES // 2**30} GiB.")
        if self.blocks.empty() and not connection.in_atomic_block:
            connection.close()  # Or a few slow links would hold the whole pool.
        block = asyncio.run_coroutine_threadsafe(self.blocks.get(), self.loop).result()
        if block is None:
            raise ConnectionResetError("The request was cut short.")
        return block


class Handler(ASGIHandler):
    async def handle(self, scope: Any, receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        length = int(headers.get(b"content-length", 0))
        if length <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE and b"transfer-encoding" not in headers:
            await super().handle(scope, receive, send)
            return
        body = ArrivingBody(receive, length)

        async def send_then_skip_rest(message: Message) -> None:
            """A client that is cut off while it sends would report that, and never read its refusal."""
            if message["type"] == "http.response.body" and not message.get("more_body"):
                await send(message | {"more_body": True})
                await body.skip_rest()
                message = {"type": "http.response.body"}
            await send(message)

        await super().handle(scope, body, send_then_skip_rest)  # type: ignore[arg-type]

    async def read_body(self, receive: Any) -> Any:
        return io.BufferedReader(receive) if isinstance(receive, ArrivingBody) else await super().read_body(receive)

    async def listen_for_disconnect(self, receive: Any) -> None:
        if isinstance(receive, ArrivingBody):
            await receive.fill()
            receive = receive.receive
        await super().listen_for_disconnect(receive)
