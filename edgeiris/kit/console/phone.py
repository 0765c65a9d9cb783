"""The phone page's routes. Its files hold no data; everything else needs the login."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import cv2
import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from edgeiris.files import write_durably
from edgeiris.iris.overlay import small_overlay
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.config import Config
from edgeiris.kit.console.control import MAX_COMMAND_BYTES, Command, State
from edgeiris.records.keys import Credentials
from edgeiris.sync.certificates import Identity
from edgeiris.web.guard import Guard
from edgeiris.web.logins import Logins, Session, same_text
from edgeiris.web.serving import serving


def serve_console(
    config: Config, keys: Credentials, execute: Callable[[Command], State], latest: Callable[[], View | None]
) -> AbstractContextManager[str]:
    """The certificate is the kit's own, made once, so a phone is asked about it only once."""
    identity = Path(config.data, "console.pem")
    if not identity.exists():
        write_durably(identity, Identity.authority(keys.name).issue(f"{keys.name} page", [f"{keys.name}.local"]).pem)
    return serving(console(keys.console_password, execute, latest), config.console.host, config.console.port, identity)


def console(password: str, execute: Callable[[Command], State], latest: Callable[[], View | None]) -> ASGIApp:
    """The application."""
    logins = Logins("edgeiris-kit")

    def session_of(request: Request) -> Session:
        if session := logins.session(request):
            return session
        raise HTTPException(401, "Log in first.")

    async def command_in(request: Request) -> Command:
        try:
            return msgspec.json.decode(await request.body(), type=Command)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise HTTPException(400, str(error)) from error

    async def log_in(request: Request) -> Response:
        if not logins.may_try(request):
            raise HTTPException(429, "Too many tries. Wait a minute.")
        if not same_text((await command_in(request)).value.strip().lower(), password):
            raise HTTPException(401, "That is not this kit's password.")
        logins.start(request, response := Response(status_code=204), Session("operator"))
        return response

    async def state(request: Request) -> Response:
        session, command = session_of(request), Command()
        if request.method == "POST":
            if not session.vouches_for(request.headers.get("X-CSRF-Token")):
                raise HTTPException(403, "Reload the page.")
            command = await command_in(request)
        content = msgspec.json.encode(await run_in_threadpool(execute, command))
        return Response(content, headers={"X-CSRF-Token": session.csrf}, media_type="application/json")

    def picture(request: Request) -> Response:
        session_of(request)
        return Response(live_jpeg(view), media_type="image/jpeg") if (view := latest()) else Response(status_code=204)

    routes = [
        Route("/login", log_in, methods=["POST"]),
        Route("/state", state, methods=["GET", "POST"]),
        Route("/view", picture),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True)),
    ]
    return Guard(Starlette(routes=routes), MAX_COMMAND_BYTES)


def live_jpeg(view: View) -> bytes:
    """A frame with its outlines, at a size that a phone can use."""
    small = small_overlay(view.frame.pixels, view.segmentation)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
