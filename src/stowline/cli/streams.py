"""Standard streams whose failure does not stop a command from writing its files."""

import errno
import io
import os
import sys
from contextlib import suppress
from typing import Any, TextIO


class GuardedStream:
    """This stream keeps its first failure in `error`, and discards whatever is written after it.

    `stream` is None if the process was started with that stream closed.
    """

    def __init__(self, stream: TextIO | None):
        self.error: OSError | None = None
        self._is_closed = stream is None
        self._stream = stream or io.StringIO()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        """Write the text, unless the stream has failed."""
        if self._is_closed:
            self.error = OSError(errno.EBADF, "it is closed")
        if self.error is None:
            try:
                self._stream.write(text)
            except OSError as error:
                self._fail(error)
        return len(text)

    def flush(self) -> None:
        """Flush the stream, unless it has failed."""
        if self.error is None:
            try:
                self._stream.flush()
            except OSError as error:
                self._fail(error)

    def _fail(self, error: OSError) -> None:
        self.error = error
        # Python flushes the stream at exit, which would fail again and print a message.
        with suppress(OSError), open(os.devnull, "wb") as null:  # noqa: PTH123
            os.dup2(null.fileno(), self._stream.fileno())


def stdout_has_failed() -> bool:
    """Return whether printing has become pointless, as in `stowline solve ... | head`."""
    return getattr(sys.stdout, "error", None) is not None
