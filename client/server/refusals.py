"""The server's limits and its errors. No error and no line of the log may quote a client's text."""

import logging
import traceback

log = logging.getLogger("mtfarm.server")

#: What one request may have. Its target is the path with the query, and the headers.
MAX_BODY_BYTES = 2_000_000
MAX_TARGET_BYTES = 250_000
MAX_CHARS = 100_000
MAX_SEGMENTS = 2_000
MAX_ALTERNATIVES = 10

#: How long a client may take to send a body.
BODY_SECONDS = 30

#: What may wait for one language pair.
QUEUE_CHARS = 500_000
QUEUE_SEGMENTS = 10_000

MAX_CONNECTIONS = 500


class Refusal(Exception):
    """An HTTP status, and a message for the client."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def too_large(limit: int, what: str) -> Refusal:
    return Refusal(413, f"The request is over the limit of {limit:,} {what}. Send it in parts.")


def busy() -> Refusal:
    return Refusal(429, "Too much is waiting to be translated. Try again in a moment.")


def failure(error: Exception) -> Refusal:
    """Log where an error arose. Its message is left out, since it may quote the text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("A request failed with %s:\n%s", type(error).__name__, frames.rstrip())
    return Refusal(
        500,
        f"The request failed with {type(error).__name__}. The server's log says where, and "
        "`mtfarm translate` on the same text says why.",
    )
