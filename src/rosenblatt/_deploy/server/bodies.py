"""Reading a request's JSON, within limits that are checked as its bytes arrive."""

import json
import re
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from ..._runtime.json_records import decode_json, has_half_a_character

MAX_BYTES = 2**20
MAX_DEPTH = 8
MAX_RECORDS = 1000
_TOO_LARGE = f"A body may have at most {MAX_BYTES:,} bytes."
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_ALL_BUT_PUNCTUATION = bytes(set(range(256)) - set(b"[]{},"))


class ShapeCheck:
    """Follows the brackets and commas of JSON that comes in chunks, without parsing it."""

    def __init__(self) -> None:
        self.depth = 0
        self.records = 1  # one more than the commas so far in the outermost list
        self.is_list = False
        self.in_string = False
        self.backslash = b""  # if the last chunk ended in the middle of an escape

    def feed(self, chunk: bytes) -> None:
        """Take the next chunk, and raise 413 once the JSON is too deep or has too many records."""
        text = _ESCAPE.sub(b"", self.backslash + chunk)
        self.backslash = b"\\" if text.endswith(b"\\") else b""
        # With the escapes gone, the stretches between quotes are in and out of strings by turns.
        between_quotes = text.split(b'"')
        first_outside = 1 if self.in_string else 0
        outside_strings = b"".join(between_quotes[first_outside::2])
        n_quotes = len(between_quotes) - 1
        if n_quotes % 2:
            self.in_string = not self.in_string
        for mark in outside_strings.translate(None, _ALL_BUT_PUNCTUATION).decode():
            if mark == ",":
                if self.is_list and self.depth == 1:
                    self.records += 1
            elif mark in "[{":
                if self.depth == 0 and mark == "[":
                    self.is_list = True
                self.depth += 1
                if self.depth > MAX_DEPTH:
                    raise HTTPException(413, f"JSON may be nested at most {MAX_DEPTH} deep.")
            else:
                self.depth -= 1
        if self.records > MAX_RECORDS:
            raise HTTPException(413, f"A list may have at most {MAX_RECORDS:,} records.")


async def read_body(request: Request) -> bytearray:
    """Read a request's body, and refuse it as soon as it passes a limit."""
    if request.headers.get("content-encoding", "identity").lower() not in ("identity", ""):
        message = "The body must not be compressed."
        raise HTTPException(415, message, {"Accept-Encoding": "identity"})
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > MAX_BYTES:
        raise HTTPException(413, _TOO_LARGE)
    body = bytearray()
    shape = ShapeCheck()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            if chunk:
                shape.feed(chunk)
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short.") from None
    return body


def parsed(body: bytearray, keeps_spellings: bool) -> Any:
    """The body's value. With `keeps_spellings`, its numbers stay as they were written."""
    try:
        text = body.decode("utf-8-sig")
        value = decode_json(text) if keeps_spellings else json.loads(text)
    except ValueError as error:
        raise HTTPException(400, f"The body is not one JSON value in UTF-8: {error}.") from None
    if has_half_a_character(text, value):
        raise HTTPException(400, "The body holds half of a surrogate pair, which is no character.")
    return value
