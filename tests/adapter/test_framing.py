"""Reading an editor's messages from bytes that may be anything."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devenv.dap import framing, requests


def framed(body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


GOOD = framed({"seq": 99, "type": "request", "command": "threads"})


class Pieces(io.BytesIO):
    """A stream that gives a few bytes at a time."""

    def __init__(self, content, size):
        super().__init__(content)
        self.size = size

    def read1(self, size):
        return super().read1(self.size)


@pytest.mark.parametrize("size", [1, 7, 1 << 16])
def test_legal_forms_are_read_in_pieces_of_any_size(size):
    body = json.dumps({"text": "Content-Length: 5\r\n\r\né"}, ensure_ascii=False, indent=1).encode()
    headers = (
        b"Content-Length: %d\r\n\r\n",
        b"content-length:%d\n\n",
        b"\r\nContent-Type: application/json\r\nContent-Length: %d\r\nOther: 1\r\n\r\n",
    )
    stream = Pieces(b"".join(header % len(body) + body for header in headers), size)
    assert list(framing.read_frames(stream)) == [body] * 3


JUNK = st.sampled_from(
    [b"Content-Length:", b" 3", b"-1", b"9" * 30, b"\r\n", b"\n", b"A: b", b"{", b"[]", b'"', b"\xff", b"{" * 5000]
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(JUNK, max_size=8).map(b"".join), st.sampled_from([3, 1 << 16]))
def test_reading_recovers_from_any_bytes(junk, size):
    """Junk that ends in half a header may take the next message with it, but no more."""
    *before, last = requests.read(Pieces(junk + GOOD + GOOD, size))
    assert (type(last), last.seq) == (requests.Request, 99)
    assert before


def test_text_that_an_adapter_prints_between_messages_is_passed_over():
    stream = io.BytesIO(b"warning: no symbols\n" + GOOD + b"hello\n\n" + GOOD + b"bye")
    assert [message["seq"] for message in framing.read_messages(stream)] == [99, 99]


def test_empty_values_from_lua_and_nulls_are_taken():
    def arguments(command, given):
        (request,) = requests.read(
            io.BytesIO(framed({"seq": 1, "type": "request", "command": command, "arguments": given}))
        )
        return request.arguments

    assert arguments("threads", []) == arguments("threads", None) == requests.Arguments()
    assert arguments("setFunctionBreakpoints", {"breakpoints": {}}).breakpoints == []
    assert arguments("stackTrace", {"threadId": 1, "levels": None}).levels == 0
