"""Diagnostic logging. Modules log to `logging.getLogger(__name__)`, and the command line decides where that goes."""

import contextlib
import logging
from collections.abc import Iterator


@contextlib.contextmanager
def suppress(*errors: type[BaseException]) -> Iterator[None]:
    """Like `contextlib.suppress`, but the error is logged with the line that suppressed it."""
    try:
        yield
    except errors as error:
        logging.getLogger("devenv").debug("suppressed %s: %s", type(error).__name__, error, stacklevel=3)
