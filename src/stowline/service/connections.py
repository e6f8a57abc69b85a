"""Closing connections that never finish the headers of a request, which uvicorn leaves open."""

import asyncio

from uvicorn.protocols.http.auto import AutoHTTPProtocol

HEADER_SECONDS = 10  # They count from the connection's opening, or from its last answer.
MAX_HEADER_BYTES = 2**16


class Connection(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """This is uvicorn's HTTP protocol, with limits on the time and the size of headers."""

    _timer: asyncio.TimerHandle
    _header_bytes: int | None = None  # It is None unless httptools is reading headers.

    def connection_made(self, transport: asyncio.Transport) -> None:
        """Begin to wait for the first request."""
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, error: Exception | None) -> None:
        """Stop waiting."""
        self._timer.cancel()
        super().connection_lost(error)

    def on_response_complete(self) -> None:
        """Begin to wait for the next request."""
        self._timer.cancel()
        self._start_timer()
        super().on_response_complete()

    def data_received(self, data: bytes) -> None:
        """Parse the data. Unlike h11, httptools would collect headers of any size."""
        super().data_received(data)
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > MAX_HEADER_BYTES:
                self.transport.close()

    def on_message_begin(self) -> None:
        """Begin to count the bytes of headers. Only httptools calls this."""
        self._header_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        """Stop counting the bytes of headers. Only httptools calls this."""
        self._header_bytes = None
        super().on_headers_complete()

    def _start_timer(self) -> None:
        self._timer = self.loop.call_later(HEADER_SECONDS, self._close_unless_answering)

    def _close_unless_answering(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
