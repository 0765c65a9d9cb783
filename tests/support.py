"""Helpers that many tests share."""

import importlib.util
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

import edgeiris
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.devices.sensor import Frame
from edgeiris.synthetic import Conditions, capture
from tools.warps import dilated

ROOT = Path(__file__).parent.parent
FRESH = {"spectrum": "nir", "origin": "postmortem", "hours_since_death": 10}
AWKWARD = ["<script>alert(1)</script>", "=cmd()", "../../x", "a#b+c&d=%41 ", "a\x1db\x1ec\x1f", "遺体-Łódź", "\"'>"]
EDGEIRIS = [sys.executable, "-m", "edgeiris"]


@cache
def eye(identity, seed=0):
    image = capture(identity, Conditions.postmortem(100 * identity + seed, decay=0.05))
    image.flags.writeable = False
    return image


@cache
def template(identity, seed=0):
    return edgeiris.enroll(eye(identity, seed), **FRESH)


def stretched(identity, power):
    """With a wider pupil, which the iris follows less evenly the further the power is from 1."""
    found = edgeiris.segment(eye(identity, 1))
    return dilated(eye(identity, 1), found, found.dilation + 0.1, power)


@cache
def view(identity, seed=0):
    return View.of(Frame(eye(identity, seed), "test camera", "nir"))


def lacking(what):
    (pytest.fail if os.environ.get("EDGEIRIS_NO_SKIPS") else pytest.skip)(f"{what} is not installed")


def program(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)])
    return shutil.which(name, path=path) or lacking(name)


def needs_module(name):
    if importlib.util.find_spec(name) is None:
        lacking(name)


def eventually(condition, seconds=90):
    """Wait for a condition. The limit only ends a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def process(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as running:
        try:
            yield running
        finally:
            running.kill()


@contextmanager
def mosquitto(gallery):
    configuration = gallery.broker_folder / "mosquitto.conf"
    with process(program("mosquitto"), "-c", configuration, stderr=subprocess.DEVNULL) as broker:
        eventually(lambda: listening(gallery.settings.broker.port))
        yield broker


@contextmanager
def running(daemon):
    thread = threading.Thread(target=daemon.run)
    thread.start()
    try:
        yield
    finally:
        daemon.stop()
        thread.join()


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [*EDGEIRIS, *map(str, arguments)], capture_output=True, text=True, timeout=600, check=False, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def refusal(*arguments, **options):
    (line,) = run(*arguments, status=1, **options).stderr.splitlines()
    return line
