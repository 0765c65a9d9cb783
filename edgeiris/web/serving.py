"""A web server in a thread: plain on loopback, and TLS anywhere else."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from edgeiris.errors import InvalidValueError
from edgeiris.sync.link import is_loopback


def listen(host: str, port: int) -> socket.socket:
    """Or refuse, naming the cause."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InvalidValueError(f"cannot listen on {host}:{port} ({error.strerror}); choose another port") from error


@contextmanager
def serving(app: ASGIApp, host: str, port: int, identity: Path) -> Iterator[str]:
    """Yields the address. `identity` holds the certificate and key, and is read only off loopback."""
    listener = listen(host, port)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    certificate = None if is_loopback(host) else identity
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate,
        log_config=None,
        access_log=False,  # Addresses hold body numbers.
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
    )
    config.load()
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
    with listener:
        thread.start()
        try:
            yield f"{'https' if certificate else 'http'}://{host}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
