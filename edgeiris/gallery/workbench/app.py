"""The workbench, put together."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from edgeiris.errors import EdgeIrisError, StorageError, UnknownRecordError
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.workbench import api, images, pages
from edgeiris.gallery.workbench.access import Anyone, Site
from edgeiris.records.store import Store
from edgeiris.web.guard import Guard
from edgeiris.web.logins import Logins
from edgeiris.web.serving import serving

MAX_UPLOAD_BYTES, MAX_ANONYMOUS_BYTES = 64 * 2**20, 16 * 2**10


def serve_workbench(
    gallery: GalleryFolder, store: Store, wake_matcher: Callable[[], object], host: str, port: int
) -> AbstractContextManager[str]:
    """Off loopback it shows the broker's certificate, which names the same hosts."""
    return serving(guarded(workbench(gallery, store, wake_matcher)), host, port, gallery.broker_folder / "server.pem")


def workbench(gallery: GalleryFolder, store: Store, wake_matcher: Callable[[], object]) -> FastAPI:
    """The routes. FastAPI's own documentation pages are off, since they load outside assets."""
    app = FastAPI(title="edgeiris workbench", version=version("edgeiris"), openapi_url=None)
    app.state.site = Site(gallery, store, Logins("edgeiris-gallery"), wake_matcher)
    for router in (api.router, images.router, pages.router):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, RequestValidationError, EdgeIrisError):
        app.add_exception_handler(kind, _refusal)

    @app.get("/api/openapi.json", include_in_schema=False)
    def description(_caller: Anyone) -> dict[str, Any]:
        return app.openapi()

    return app


def guarded(app: FastAPI) -> ASGIApp:
    """Bodies are read before logins are checked, so a stranger may send only a small one."""
    known, stranger = Guard(app, MAX_UPLOAD_BYTES), Guard(app, MAX_ANONYMOUS_BYTES)

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        await (known if app.state.site.logins.session(Request(scope)) else stranger)(scope, receive, send)

    return serve


def _refusal(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status, message = error.status_code, error.detail
        case RequestValidationError():
            status, message = (
                422,
                "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()[:3]),
            )
        case _:
            status = 404 if isinstance(error, UnknownRecordError) else 503 if isinstance(error, StorageError) else 422
            message = f"{str(error)[:1].upper()}{str(error)[1:]}."
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": message}, status)
    return RedirectResponse("/login", 303) if status == 401 else pages.render("refusal", None, status, message=message)
