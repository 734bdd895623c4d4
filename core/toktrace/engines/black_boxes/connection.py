"""JSON requests to one host, in bounded time and size.

They use `http.client`, which follows no redirect and reads no proxy setting and no `.netrc`. So a
request, and the API key with it, reaches only the host that was named.
"""

from __future__ import annotations

import http.client
import json
import re
import socket
import threading
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

from toktrace.base.errors import TokenizerError, os_cause
from toktrace.engines.black_boxes.base import (
    KEY_VARIABLE,
    RefusedError,
    api_key,
    shown,
    without_key,
)
from toktrace.engines.process import (
    NoAnswerError,
    max_reply_bytes,
    timed_out,
    timeout_seconds,
    too_long,
)

_ROUTE = re.compile(r"(?:/v1(?:/chat/completions|/completions|/embeddings)?)?(?:/tokenize)?/*$")
_REFUSALS = (400, 404, 405, 413, 415, 422, 500, 501)
"""Statuses that may be about the request. llama-server answers 500 where a template fails."""


class Connection:
    def __init__(self, url: str) -> None:
        """A path is kept as a prefix, less a well-known route such as `/v1` at its end."""
        if re.search("[@?#]", url):  # It is not repeated, since it may hold a secret.
            raise TokenizerError(
                "a server's URL may have no user, password, query or fragment; "
                f"give http://HOST:PORT, and put an API key in {KEY_VARIABLE}"
            )
        self._seconds = timeout_seconds()
        try:
            parts = urlsplit(url)
            is_secure = parts.scheme == "https"
            kind = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection
            if not parts.hostname or not parts.hostname.encode("idna") or parts.port == 0:
                raise ValueError
            port = parts.port or kind.default_port
            self._http = kind(parts.hostname, port, timeout=self._seconds)
        except (ValueError, http.client.InvalidURL):
            raise TokenizerError("a server's URL must have the form http://HOST:PORT") from None
        self._prefix = quote(_ROUTE.sub("", parts.path), safe="/%:", errors="replace")
        self.url = without_key(f"{parts.scheme}://{parts.netloc}{self._prefix}")
        self._headers = {"Content-Type": "application/json", "Accept": "application/json"}
        if key := api_key():
            if not (key.isascii() and key.isprintable()):
                raise TokenizerError(f"{KEY_VARIABLE} has a character that no key has")
            self._headers["Authorization"] = f"Bearer {key}"

    def ask(self, route: str, body: object = None) -> Any:
        """A POST, or with no body a GET. Raises RefusedError or NoAnswerError."""
        status, data = self._fetch(route, None if body is None else json.dumps(body).encode())
        try:
            reply = json.loads(data)
        except (ValueError, RecursionError):
            reply = data.decode(errors="replace")
            if status == 200:
                raise NoAnswerError(f"answered {route} with {shown(reply)}, not JSON") from None
        if status == 200:
            return reply
        if status in (401, 403):
            if "Authorization" in self._headers:
                raise NoAnswerError(f"rejects the API key in {KEY_VARIABLE} (status {status})")
            raise NoAnswerError(f"wants an API key (status {status}); put it in {KEY_VARIABLE}")
        if 300 <= status < 400:
            raise NoAnswerError(
                f"answered with a redirect (status {status}), which is not followed; "
                "name the server's own address"
            )
        problem = f"status {status} for {route}" + (f", {shown(_message(reply))}" if reply else "")
        raise RefusedError(problem) if status in _REFUSALS else NoAnswerError(f"gave {problem}")

    def close(self) -> None:
        self._http.close()

    def _fetch(self, route: str, body: bytes | None) -> tuple[int, bytes]:
        try:
            if self._http.sock is not None:
                with suppress(ConnectionError):  # A server may drop a connection that was kept.
                    return self._exchange(route, body)
                self._http.close()
            self._http.connect()
            return self._exchange(route, body)
        except TimeoutError:
            raise timed_out(self._seconds) from None
        except ConnectionRefusedError:
            raise NoAnswerError("refused the connection; is the server running?") from None
        except http.client.RemoteDisconnected:
            raise NoAnswerError("closed the connection without a reply") from None
        except http.client.IncompleteRead:
            raise NoAnswerError("closed the connection in the middle of a reply") from None
        except http.client.HTTPException:
            raise NoAnswerError("sent a reply that is not HTTP") from None
        except OSError as error:
            raise NoAnswerError(f"cannot be reached: {os_cause(error)}") from None

    def _exchange(self, route: str, body: bytes | None) -> tuple[int, bytes]:
        """A socket's own timeout starts again at every byte, so a timer bounds the whole."""
        open_socket, is_late = self._http.sock, threading.Event()

        def hang_up() -> None:
            is_late.set()
            with suppress(OSError):
                socket.socket.shutdown(open_socket, socket.SHUT_RDWR)

        timer, limit_bytes = threading.Timer(self._seconds, hang_up), max_reply_bytes(body or b"")
        timer.daemon = True
        timer.start()
        try:
            method = "GET" if body is None else "POST"
            self._http.request(method, self._prefix + route, body, self._headers)
            with self._http.getresponse() as response:
                data = response.read(limit_bytes + 1)
        finally:
            timer.cancel()
            if is_late.is_set():
                raise TimeoutError
        if len(data) > limit_bytes:
            raise too_long(limit_bytes)
        if response.length:
            raise http.client.IncompleteRead(data)
        return response.status, data


def _message(reply: object) -> object:
    """The text of an error, wherever the server puts it."""
    match reply:
        case {"error": {"message": text}} | {"message": text} | {"error": text} | {"detail": text}:
            return text
    return reply
