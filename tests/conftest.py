import os
import pwd
import subprocess
import tempfile
import uuid
from functools import partial
from pathlib import Path

import hypothesis
import pytest

from edgeiris.demo.broker import embedded_broker, free_port
from edgeiris.records import times
from tests.incident import Incident
from tests.support import mosquitto, program

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--irishield", metavar="LIBRARY", help="run the hardware tests on a real camera, through this library"
    )


def pytest_collection_modifyitems(items):
    for item in items:
        chosen = item.callspec.params.get("either_database") if hasattr(item, "callspec") else None
        if {*item.fixturenames, chosen} & {"browser", "postgresql", "online", "secured", "link", "library"}:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def no_network_time(monkeypatch):
    """As in the field, whatever the machine that runs the tests has."""
    monkeypatch.setattr(times, "is_synchronised", lambda: False)


@pytest.fixture
def incident(tmp_path):
    with Incident(tmp_path) as made:
        yield made


@pytest.fixture(params=["embedded", "mosquitto"])
def online(request, tmp_path):
    """An exercise with its broker running: Mosquitto with TLS, or the embedded one."""
    real = request.param == "mosquitto"
    with Incident(tmp_path, exercise=True, tls=real) as made:
        made.enter_context(mosquitto(made.gallery) if real else embedded_broker(made.gallery.settings.broker.port))
        yield made


@pytest.fixture(scope="session")
def postgresql_server():
    """A server of our own, on loopback."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, pg_ctl, port = program("initdb", *folders), program("pg_ctl", *folders), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            os.chown(folder, pwd.getpwnam(user).pw_uid, -1)
        call = partial(subprocess.check_call, user=user, cwd=folder, stdout=subprocess.DEVNULL)
        call([initdb, "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"])
        call([pg_ctl, "-D", "data", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "-l", "log", "start"])
        yield f"postgresql://test@127.0.0.1:{port}"
        call([pg_ctl, "-D", "data", "-m", "immediate", "stop"])


@pytest.fixture
def postgresql(postgresql_server):
    """The URL of a new, empty database."""
    import psycopg

    with psycopg.connect(f"{postgresql_server}/postgres", autocommit=True) as server:
        server.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
    return f"{postgresql_server}/{name}"


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, tmp_path):
    url = request.getfixturevalue("postgresql") if request.param == "postgresql" else ""
    with Incident(tmp_path, database=url) as made:
        yield made


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while it is open, its event loop keeps the embedded broker from starting one."""
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
    with sync_playwright() as playwright:
        yield (chromium := playwright.chromium.launch(executable_path=program("chromium"), args=quiet))
        chromium.close()
