"""Who may use the workbench: this machine's own pages, or whoever has the token."""

import re
import secrets
from hashlib import sha256

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from softgauge.errors import InputError

LOOPBACK = r"localhost|127(\.\d{1,3}){3}|::1|\[::1\]"
SHORTEST_TOKEN = 16
MOST_JSON_BYTES = 5_000_000
HEADERS = {
    # Plotly sets styles from its script, and draws a saved picture by way of a blob.
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}


def token_for(host: str, chosen: str | None) -> str | None:
    if chosen and len(chosen) < SHORTEST_TOKEN:
        raise InputError(f"SOFTGAUGE_TOKEN must have {SHORTEST_TOKEN} characters or more.")
    return chosen or (None if re.fullmatch(LOOPBACK, host) else secrets.token_urlsafe(24))


def _digest(token: str) -> str:
    return sha256(token.encode()).hexdigest()


def _refusal(status: int, problem: str) -> Response:
    return JSONResponse({"problem": problem}, status)


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.digest = app, token and _digest(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self.app)(scope, receive, marked)

    def _answer(self, request: Request) -> Response | None:
        """What is sent in place of what was asked for, if anything."""
        headers, host = request.headers, request.headers.get("host", "")
        if not self.digest and not re.fullmatch(rf"({LOOPBACK})(:\d+)?", host):
            return _refusal(403, "The workbench answers only at the address that it printed.")
        foreign = headers.get("origin", f"//{host}").partition("//")[2] != host
        led_here = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if foreign or (led_here and request.scope["path"] != "/"):
            return _refusal(403, "Another web page may not use the workbench.")
        if self.digest and (answer := self._sign_in(request, self.digest)):
            return answer
        if request.method == "POST" and int(headers.get("content-length", 10**18)) > MOST_JSON_BYTES:
            return _refusal(413, f"A request must state its size, of {MOST_JSON_BYTES:,} bytes at most.")
        return None

    def _sign_in(self, request: Request, digest: str) -> Response | None:
        cookie = f"softgauge-{request.url.port}"  # browsers share a host's cookies among its ports
        if secrets.compare_digest(_digest(request.query_params.get("token", "")), digest):
            onward = RedirectResponse("/", 303)
            onward.set_cookie(cookie, digest, httponly=True)
            return onward
        if secrets.compare_digest(request.cookies.get(cookie, "").encode(), digest.encode()):
            return None
        return _refusal(401, "Open the whole address that `softgauge serve` printed, with its token.")
