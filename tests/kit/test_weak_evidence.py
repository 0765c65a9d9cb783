"""Matches that need an image or both eyes, as an operator meets them, and as all others then see them."""

from dataclasses import replace

import cv2
import pytest

from edgeiris.cases.mends import Mend
from edgeiris.gallery.casework.matcher import match_backlog
from edgeiris.gallery.transfer.import_plan import Item
from edgeiris.gallery.transfer.importing import Importer
from edgeiris.images import encode_png
from edgeiris.kit.capture.hands import operate
from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.capture.viewfinder import View
from tests.cases.truth import faint, made_up
from tests.support import eye, stretched, view

SIDES = ("right", "left")


@pytest.fixture
def kits(incident):
    return incident.kit("a"), incident.kit("b")


def deformed(identity):
    return {"right": View.of(replace(view(identity).frame, pixels=stretched(identity, 2)))}


def test_a_check_that_passed_on_its_image_stays_passed_for_all(incident, kits):
    first, second = kits
    first.visit("PM-1", 1), incident.sync(*kits)
    assert operate(second.round, "PM-1", deformed(1), "release", 10).signal is Signal.PASS
    second.restart(), incident.sync(*kits), incident.rebuild()
    for holder in (first, second, incident):
        assert sorted(visit.standing for visit in holder.sheet("PM-1").visits) == ["intake", "passed"]
    assert incident.queue() == []


@pytest.mark.parametrize("apart", [False, True])
def test_a_deformed_eye_under_a_second_number_is_found(incident, kits, apart):
    kits[0].visit("PM-1", 1)
    report = operate(kits[apart].round, "PM-2", deformed(1), "intake", 10)
    assert report.signal is (Signal.TAKEN_IN if apart else Signal.ALARM)
    incident.sync(*kits)
    assert [sorted(alert) for alert in incident.alerts()] == [["PM-1", "PM-2"]]
    assert [[finding.kind for finding in kit.sheet("PM-1").findings] for kit in kits] == [["two numbers"]] * 2


@pytest.mark.parametrize(("sides", "signal"), [(SIDES, Signal.PASS), (SIDES[:1], Signal.INCONCLUSIVE)])
def test_two_faint_eyes_pass_a_check_that_one_cannot(kits, sides, signal):
    operate(kits[0].round, "PM-1", {side: made_up(0, side) for side in SIDES}, "intake", 10)
    assert operate(kits[0].round, "PM-1", {side: faint(0, side) for side in sides}, "release", 10).signal is signal


@pytest.mark.parametrize("apart", [False, True])
def test_two_faint_eyes_find_a_body_in_a_search(incident, kits, apart):
    operate(kits[0].round, "PM-1", {side: made_up(0, side) for side in SIDES}, "intake", 10)
    operate(kits[apart].round, "PM-2", {side: faint(0, side) for side in SIDES}, "intake", 10)
    incident.sync(*kits), incident.rebuild()
    assert [sorted(alert) for alert in incident.alerts()] == [["PM-1", "PM-2"]]


@pytest.mark.parametrize("photograph_first", [False, True])
def test_a_mirrored_photograph_reaches_the_queue(incident, kits, photograph_first):
    def add_the_photograph():
        importer = Importer(incident.store, "living", "lead", "visible")
        importer.add(Item(incident.folder, "AM-1"), encode_png(cv2.flip(eye(1, 1), 1)))
        match_backlog(incident.gallery, incident.store)

    def add_the_body():
        kits[0].visit("PM-1", 1), incident.sync(*kits)

    for step in (add_the_photograph, add_the_body)[:: 1 if photograph_first else -1]:
        step()
    (task,) = incident.queue()
    assert "mirrored" in task.text


def test_mending_a_side_lets_two_faint_eyes_add_up(incident, kits):
    operate(kits[0].round, "PM-1", {side: made_up(0, side) for side in SIDES}, "intake", 10)
    kits[1].scan("PM-2"), kits[1].show(faint(0, "right"))
    kits[1].scan("EI:RIGHT"), kits[1].show(faint(0, "left")), kits[1].scan("EI:FINISH")
    incident.sync(*kits)
    first, second = incident.book("PM-2").case("PM-2").visits[0].captures
    assert (first.side, second.side, incident.alerts()) == ("right", "right", [])
    incident.mend(Mend("side", "PM-2", "left", second.code)), incident.sync(*kits)
    assert [sorted(alert) for alert in incident.alerts()] == [["PM-1", "PM-2"]]
