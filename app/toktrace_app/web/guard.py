"""Who may talk to the server. textual-serve itself checks nothing."""

from __future__ import annotations

import re
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

# Any port, since an SSH tunnel may end on another. It is the name that DNS rebinding changes.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
# Nothing may be fetched from, or sent to, anywhere else.
_POLICY = (
    "default-src 'none'; script-src 'self'; font-src 'self'; img-src data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; style-src 'self'"
)
TERMINAL_POLICY = {"Content-Security-Policy": f"{_POLICY} 'unsafe-inline'"}
"""xterm.js writes style elements."""
_HEADERS = {
    # A bar's length is a style attribute.
    "Content-Security-Policy": f"{_POLICY}; style-src-attr 'unsafe-inline'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def new_secret() -> str:
    return secrets.token_urlsafe(24)


def guard(secret: str) -> Middleware:
    """The secret starts every path. A cookie would also go to each other server on this host."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        if not _LOOPBACK.fullmatch(host):
            raise web.HTTPForbidden(text="toktrace answers only at 127.0.0.1 or localhost.\n")
        if origin is not None and origin.lower() != f"http://{host.lower()}":
            raise web.HTTPForbidden(text="toktrace does not answer other sites' pages.\n")
        given = request.path.removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(errors="replace"), secret.encode()):
            raise web.HTTPForbidden(text="Open the whole address that `toktrace serve` printed.\n")
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
