"""The daemons, through real brokers."""

import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest

from edgeiris.demo.exercise import running_gallery
from edgeiris.images import encode_png
from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.daemon import Daemon
from edgeiris.kit.devices.mock import MockSensor
from edgeiris.kit.rehearsal import drawn, rehearse
from edgeiris.records.keys import Credentials
from edgeiris.sync.link import Link, tls_context, topic
from edgeiris.sync.messages import Receipt
from tests.incident import Incident
from tests.support import EDGEIRIS, eventually, eye, mosquitto, process, run, run_json


@pytest.fixture
def secured(tmp_path):
    with Incident(tmp_path, exercise=True) as made, mosquitto(made.gallery):
        yield made


def connect(token, subscription):
    keys = Credentials.load(Path(token))
    return closing(Link(keys, Path(token), keys.broker, subscription, threading.Event()))


def test_intake_at_one_kit_and_a_check_at_another(online):
    sensor = MockSensor(0)
    with Daemon(online.config("site")) as site, Daemon(online.config("mortuary")) as mortuary:
        rehearse(site, [drawn("PM-1/#+", sensor)])  # Before the gallery is there to hear it.
        with running_gallery(online.gallery, online.store):
            eventually(lambda: len(mortuary.recorder.known) == 2)
            rehearse(mortuary, [drawn("PM-1/#+", sensor, "transfer")])
            eventually(lambda: not site.unsent().any and not mortuary.unsent().any)
        assert mortuary.round.progress().report.signal is Signal.PASS
    assert (online.status().originals, online.status().compressed_images, online.verify().sound) == (4, 4, True)


def test_the_daemons_go_on_past_bad_files_and_keep_a_frame_with_no_iris(online, tmp_path):
    good = encode_png(eye(1))
    files = {
        "1 empty": b"",
        "2 cut": good[:5000],
        "3 text": b"hello",
        "5 blank": encode_png(np.zeros((480, 640), np.uint8)),
        "6 good": good,
    }
    (folder := tmp_path / "replay").mkdir()
    for name, content in files.items():
        (folder / f"{name}.png").write_bytes(content)
    (folder / "4 missing.png").symlink_to("nowhere")
    config = online.config("a")
    with process(*EDGEIRIS, "gallery", "run", "--dir", online.gallery.path) as gallery:
        done = run("kit", "run", "--token", config.token, "--data", config.data, "--replay", folder, "--until-sent")
        gallery.terminate()
        assert gallery.wait(60) == 0
    faults = [line for line in done.stderr.splitlines() if line.startswith("Fault")]
    assert [
        [cause in line for line in faults].index(True)
        for cause in ("is empty", "cut short", "is not a PNG", "No such file")
    ] == [0, 1, 2, 3]
    found = run_json("gallery", "status", "--dir", online.gallery.path)
    assert [found[name] for name in ("captures", "captures_without_iris", "compressed_images", "originals")] == [
        2,
        1,
        2,
        2,
    ]


def test_a_kit_can_neither_hear_nor_speak_for_another(secured):
    incident, (victim, nosy) = secured.gallery.keys.incident.id, (secured.config(name) for name in ("victim", "nosy"))
    with connect(nosy.token, "#") as listener, ExitStack() as stack:
        eventually(lambda: listener.connected)
        stack.enter_context(running_gallery(secured.gallery, secured.store))
        for direction in ("up", "down"):
            listener.send(topic(incident, "victim", direction), b"forged")
        with Daemon(victim) as kit:
            rehearse(kit, [drawn("PM-1", MockSensor(0))])
            eventually(lambda: not kit.unsent().any)
        assert {message.kit for message in eventually(listener.receive)} == {"nosy"}  # Its own announcement.
    assert (secured.status().originals, secured.status().rejected_messages) == (2, 0)


def test_a_forged_receipt_clears_nothing_and_is_logged(secured, caplog):
    with Daemon(secured.config("a")) as kit, connect(secured.gallery.keys_file, "nothing") as at_the_broker:
        rehearse(kit, [drawn("PM-1", MockSensor(0))])
        eventually(lambda: at_the_broker.connected and kit.uplink.link.connected)
        with kit.store.reading() as ledger:
            receipt = Receipt("0" * 12, 1, [bytes.fromhex(record.id) for record in ledger.select()], [])
        at_the_broker.send(topic(secured.gallery.keys.incident.id, "a", "down"), kit.uplink._channel.seal_down(receipt))
        eventually(lambda: "gallery's signature" in caplog.text)
        assert kit.unsent().templates == 2


def test_a_revoked_kit_gets_no_templates(secured):
    with running_gallery(secured.gallery, secured.store), Daemon(secured.config("stolen")) as stolen:
        eventually(lambda: stolen.uplink.in_touch)
        secured.gallery.revoke("stolen")
        with Daemon(secured.config("a")) as a, Daemon(secured.config("b")) as b:
            rehearse(a, [drawn("PM-1", MockSensor(0))])
            eventually(lambda: len(b.recorder.known) == 2 and not a.unsent().any)
        assert len(stolen.recorder.known) == 0


@pytest.mark.parametrize("certificate", ["none", "another incident's"])
def test_the_broker_admits_only_this_incidents_certificates(secured, tmp_path, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=secured.gallery.keys.authority)
    if certificate != "none":
        with Incident(tmp_path / "other") as other:
            context.load_cert_chain(other.config("a").token)
    address = "127.0.0.1", secured.gallery.settings.broker.port

    def talk():
        with context.wrap_socket(socket.create_connection(address), server_hostname=address[0]) as link:
            link.sendall(b"\x10\x0c\0\4MQTT\4\2\0\0\0\0")
            link.recv(4)

    with pytest.raises((ssl.SSLError, ConnectionError)):
        talk()


def test_certificates_hold_for_a_clock_at_1970(secured):
    context = tls_context(secured.gallery.keys, secured.gallery.keys_file)
    assert context.verify_mode == ssl.CERT_REQUIRED
    folder = secured.gallery.broker_folder
    check = [
        "openssl",
        "verify",
        "-x509_strict",
        "-attime",
        "1",
        "-CAfile",
        folder / "authority.pem",
        folder / "server.pem",
    ]
    assert subprocess.check_output(check, text=True).endswith("server.pem: OK\n")
