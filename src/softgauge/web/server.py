"""The application, and the server that runs it."""

import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, JSONResponse

from softgauge.errors import InputError
from softgauge.report.page import plotly_script
from softgauge.web import data, jobs, models, plant, recipes, tools, transfer
from softgauge.web.folder import Folder
from softgauge.web.guard import Guard, token_for

STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
# Windows takes media types from its registry, where a script is often plain text, which no browser runs.
TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}


def application(root: Path, token: str | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        app.state.jobs.stop()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.folder = Folder(root)
    app.state.jobs = jobs.Jobs(app.state.folder)
    app.add_middleware(Guard, token=token)
    for module in (transfer, recipes, data, jobs, models, plant, tools):
        app.include_router(module.routes, prefix="/api")

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def explain(request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"problem": app.state.folder.shortened(str(error))}, 400)

    @app.get("/")
    @app.get("/static/{name}")
    def static(name: str = "index.html") -> FileResponse:
        if name == "plotly.js":
            return FileResponse(plotly_script(), 200, {"cache-control": "max-age=86400"}, TYPES[".js"])
        if name not in STATIC:
            raise InputError("There is no such page.")
        return FileResponse(STATIC[name], media_type=TYPES.get(STATIC[name].suffix))

    return app


def run(root: Path, host: str, port: int, ready: Callable[[str], None]) -> None:
    """`ready` is given the address once the port is ours."""
    token = token_for(host, os.environ.get("SOFTGAUGE_TOKEN"))
    app, six = application(root, token), ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if six else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Port {port} of {host} cannot be used: {error.strerror}. Give another with --port."
        ) from error
    name = socket.gethostname() if host in ("0.0.0.0", "::", "") else f"[{host}]" if six else host
    ready(f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={quote(token)}" if token else ""))
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3)).run([listener])
