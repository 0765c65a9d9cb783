"""Thin and failing links, with real processes and sockets."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from edgeiris.demo.exercise import running_gallery
from edgeiris.gallery.casework.pictures import compressed_copy
from edgeiris.kit.capture.hands import operate
from edgeiris.kit.daemon import Daemon
from edgeiris.kit.uplink.compression import compress_next
from tests.incident import Kit
from tests.support import ROOT, eventually, mosquitto, program, view
from tools.throttle import Throttle


@pytest.fixture
def link(incident):
    with (
        mosquitto(incident.gallery),
        running_gallery(incident.gallery, incident.store),
        closing(Throttle(incident.gallery.settings.broker.port)) as link,
    ):
        yield link


def test_a_short_soak_loses_nothing():
    program("mosquitto")
    command = [sys.executable, ROOT / "tools/soak.py", "--json", "--captures", "150", "--kits", "3", "--seed", "1"]
    report = json.loads(subprocess.check_output(command))
    assert [report[name] for name in ("saved", "lost", "duplicated", "corrupted")] == [150, 0, 0, 0]
    assert len(report["faults_by_kind"]) == 9


def test_an_image_costs_at_most_fifteen_per_cent_more_than_its_file_both_ways_together(incident, link):
    config = incident.config("site-1", link="satellite", broker_port=link.port)
    with closing(Kit(config)) as kit:
        operate(kit.round, "PM-1", {"right": view(1)})
        with kit.store.writing() as ledger:
            ledger.finish(waiting := ledger.deferred(1))  # Hold the image back until the link is quiet.
    with Daemon(config) as daemon:
        eventually(
            lambda: daemon.uplink.in_touch and not daemon.unsent().templates and not daemon.unsent().other_records
        )
        before = sum(link.bytes.values())
        with daemon.store.writing() as ledger:
            ledger.defer(ledger.get(waiting[0]))
        compress_next(daemon.store, 0.3)
        eventually(lambda: not daemon.unsent().compressed_images)
        cost = sum(link.bytes.values()) - before
    with incident.store.reading() as ledger:
        assert 1 < cost / len(compressed_copy(ledger, waiting[0])) <= 1.15


def test_a_new_template_overtakes_a_backlog_within_ten_seconds_worth_of_bytes(incident, link):
    config = incident.config("site-1", link="satellite", broker_port=link.port)
    with closing(Kit(config)) as kit:
        kit.visit("PM-1", 1, 2), kit.visit("PM-2", 3, 4)
    link.bits_per_second = 100_000
    with Daemon(config) as daemon:
        eventually(lambda: incident.status().compressed_images)
        link.bits_per_second = 2400
        eventually(lambda start=link.bytes["up"]: link.bytes["up"] > start + 1500)
        operate(daemon.round, "PM-3", {"right": view(5)})
        before = link.bytes["up"]
        eventually(lambda: incident.status().captures == 5)
        assert link.bytes["up"] - before <= 10 * 2400 / 8
        assert incident.status().compressed_images < 4
