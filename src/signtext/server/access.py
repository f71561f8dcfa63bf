"""Who may use the server: this machine's own pages and programs, or whoever has the token."""

import os
import re
import secrets
from collections.abc import Collection
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from signtext.core.errors import SigntextError

TOKEN_VARIABLE = "SIGNTEXT_TOKEN"
_TOKEN = re.compile(r"[\w.~+/=-]{16,}", re.ASCII)
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d+)?")
_ORIGIN = re.compile(r"(https?)://([a-z0-9_.-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Permissions-Policy": "camera=(self), microphone=()",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    """Names are never looked up: whoever owns one decides where it points."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_for(host: str) -> str | None:
    """The environment's token or, where other machines can reach `host`, a new one."""
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        if not _TOKEN.fullmatch(token):
            raise SigntextError(
                f"{TOKEN_VARIABLE} needs at least 16 letters, digits or ._~+/=- and nothing else; "
                "unset it to have one made"
            )
        return token
    return None if is_loopback(host) else secrets.token_urlsafe(24)


def checked_origin(typed: str) -> str:
    """The site as a browser names it. There is no wildcard, which would let in every site."""
    if not (match := _ORIGIN.fullmatch(typed.strip().lower())):
        raise SigntextError(
            f"--allow-origin takes one site, such as https://signs.example.org, and not {typed!r}: "
            "give its scheme, its host in ASCII and any port, with no path or wildcard"
        )
    scheme, host, port = match.groups()
    stated = port and int(port) != _DEFAULT_PORTS[scheme]
    return f"{scheme}://{host}" + (f":{int(port)}" if stated else "")


class Guard:
    """Refuses strangers before any route sees them, and confines the page to this server."""

    def __init__(self, app: ASGIApp, token: str | None, origins: Collection[str]) -> None:
        self._app, self._token, self._origins = app, token, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"].startswith("/api/"))
        await (refusal or self._app)(scope, receive, send_confined)

    def _refusal(self, headers: Headers, is_api: bool) -> Response | None:
        if self._token:
            # A browser never adds this header by itself, so other sites' pages cannot borrow it.
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = secrets.compare_digest(given.strip().encode(), self._token.encode())
            if not is_api or (right and scheme.lower() == "bearer"):
                return None
            problem = "this server needs its token: open the whole link that it printed"
            return JSONResponse({"detail": problem}, 401, {"WWW-Authenticate": "Bearer"})
        host = headers.get("host", "")
        # Another site can point its own name at this machine; its requests then carry that name.
        if not (match := _HOST.fullmatch(host)) or not is_loopback(match[1] or match[2]):
            problem = f"this server answers only as localhost; behind a proxy, set {TOKEN_VARIABLE}"
            return JSONResponse({"detail": problem}, 403)
        own_origin = headers.get("origin") in (None, f"http://{host}")
        own_site = headers.get("sec-fetch-site") in (None, "none", "same-origin")
        if is_api and not (own_origin and own_site) and headers.get("origin") not in self._origins:
            problem = "other sites' pages may not use this server; --allow-origin lets one in"
            return JSONResponse({"detail": problem}, 403)
        return None
