"""What goes wrong at a kit, by the scans and presses that make it go wrong, and how it is put right."""

import csv
import subprocess
import sys
from dataclasses import replace

import cv2
import pytest

from edgeiris.cases.mends import Mend
from edgeiris.gallery.casework.matcher import match_backlog
from edgeiris.gallery.transfer.import_plan import Item
from edgeiris.gallery.transfer.importing import Importer
from edgeiris.images import encode_png, read_image
from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.devices.readers import once_each
from edgeiris.records.events import Release
from tests.incident import Incident
from tests.support import eye, run_json, view

A, B, C = (1, 2), (5, 6), (7, 8)  # Each person's right and left eye.


@pytest.fixture
def kit(incident):
    return incident.kit("a")


def blurred(identity, sigma=3):
    shown = View.of(replace(view(identity).frame, pixels=cv2.GaussianBlur(eye(identity), (0, 0), sigma)))
    assert shown.advice
    return shown


def check(kit, body, person, seed=1, **options):
    return kit.visit(body, *person, seed=seed, purpose="release", **options)


def standings(sheet):
    return [visit.standing for visit in sheet.visits]


def sides(sheet):
    return [capture.side for visit in sheet.visits for capture in visit.captures]


def exported(incident, *options):
    out = incident.folder / f"export{len(options)}"
    report = run_json("gallery", "export", out, *options, "--dir", incident.gallery.path)
    return report, out, list(csv.DictReader((out / "captures.csv").read_text("utf-8-sig").splitlines()))


def test_a_wrong_body_that_is_tried_again_as_an_intake_never_passes(incident, kit):
    kit.visit("PM-1", *A, hours=None)
    tries = [
        kit.visit("PM-1", *B, seed=n, purpose=p, hours=None) for n, p in enumerate(["intake", "intake", "release"])
    ]
    assert [report.signal for report in tries] == [Signal.INCONCLUSIVE] * 3
    incident.exchange(kit)
    assert [(task.kind, task.body, task.blocks) for task in incident.queue()] == [("unplaced", "PM-1", False)] * 3
    assert kit.scan("PM-1").signal is Signal.CAUTION
    report = check(kit, "PM-1", A, hours=None)
    assert (report.signal, "did not pass" in report.lines[1]) == (Signal.PASS, True)


@pytest.mark.parametrize("mend", [("EI:REFILE", "PM-51"), ("EI:VOID", "EI:VOID")])
def test_one_number_given_to_two_people_stops_both_until_one_is_moved(incident, kit, mend):
    other = incident.kit("b")
    kit.visit("PM-50", *A, hours=None), other.visit("PM-50", *B, hours=None)
    incident.sync(kit, other)
    assert [(task.kind, task.blocks) for task in incident.queue()] == [("two people", True)]
    assert [check(at, "PM-50", who, hours=None).signal for at in (kit, other) for who in (A, B)] == [Signal.ALARM] * 4
    other.scan("PM-50", *mend), incident.sync(other, kit)
    assert check(kit, "PM-50", A, hours=None).signal is Signal.PASS
    assert check(kit, "PM-50", B, hours=None).signal in {Signal.INCONCLUSIVE, Signal.ALARM}
    ended = [finding.state for finding in incident.sheet("PM-50").findings if finding.kind == "two people"]
    assert ended == ["resolved" if "PM-51" in mend else "withdrawn"]


def test_two_kits_that_take_in_the_same_body_raise_nothing(incident, kit):
    other = incident.kit("b")
    kit.visit("PM-50", *A), other.visit("pm-50", *A, seed=1), incident.sync(kit, other)
    assert (incident.queue(), incident.status().bodies, check(other, "PM-50", A).signal) == ([], 1, Signal.PASS)


def test_one_number_given_to_a_body_with_no_eyes_and_to_another_is_a_finding(incident, kit):
    other = incident.kit("b")
    kit.scan("PM-50", "EI:MISSING:destroyed", "EI:MISSING:destroyed"), other.visit("PM-50", *B)
    incident.sync(kit, other)
    assert check(kit, "PM-50", B).signal is Signal.ALARM


def test_a_stranger_who_failed_a_check_is_neither_offered_nor_exported_as_that_body(incident, kit, tmp_path):
    kit.visit("PM-1", *A), check(kit, "PM-1", B, seed=0), incident.exchange(kit)
    Importer(incident.store, "living", "lead", "nir").add(Item(tmp_path, "AM-B"), encode_png(eye(B[0], 2)))
    match_backlog(incident.gallery, incident.store)
    (candidate,) = (task for task in incident.queue() if task.other == "AM-B")
    assert candidate.body.startswith("the body presented under PM-1 at ")

    report, out, rows = exported(incident, "--body", "PM-1")
    assert [(read_image(out / row["file"]) == eye(n)).all() for row, n in zip(rows, A, strict=True)] == [True] * 2
    assert (len(list(out.glob("*.png"))), report["unplaced_visits_left_out"]) == (2, {"PM-1": 1})
    assert [row["reference"][:9] for row in exported(incident, "--unplaced")[2]] == ["unplaced-"] * 2

    assert kit.scan("EI:REFILE:PM-2").signal is Signal.MENDED
    incident.exchange(kit)
    assert [(task.body, task.other) for task in incident.queue()] == [("PM-2", "AM-B")]


@pytest.mark.parametrize("purpose", ["intake", "transfer"])
def test_a_body_presented_under_anothers_tag_blocks_neither(kit, purpose):
    kit.visit("PM-8", *A), kit.visit("PM-9", *B)
    report = kit.visit("PM-8", *B, seed=1, purpose=purpose)
    assert (report.signal, report.lines[0]) == (Signal.ALARM, "this iris is on file as 'PM-9'")
    assert [check(kit, *tagged, seed=2).signal for tagged in (("PM-9", B), ("PM-8", A))] == [Signal.PASS] * 2
    kit.scan("PM-8", "EI:REFILE", "PM-9")
    assert (standings(kit.sheet("PM-8")), standings(kit.sheet("PM-9"))) == (
        ["intake", "passed"],
        ["intake", "passed", "passed"],
    )


@pytest.mark.parametrize("typed", ["pm-9", "PM-9 ", " Pm-9", "ＰＭ－９"])
def test_a_number_is_the_same_however_it_is_typed(incident, kit, typed):
    kit.visit("PM-9", *B)
    assert [check(kit, number, B).signal for number in (typed, "PM-9")] == [Signal.PASS] * 2
    incident.exchange(kit)
    assert (incident.sheet(typed).body, incident.status().bodies, incident.alerts()) == ("PM-9", 1, [])


def test_a_near_miss_is_suggested_and_never_merged(kit):
    kit.visit("PM-007", *A)
    report = kit.scan("PM-7")
    assert (report.signal, report.lines[-1]) == (Signal.CAUTION, "this number is new; did you mean 'PM-007'?")
    assert check(kit, "PM-7", A).signal is Signal.ALARM
    assert check(kit, "PM-007", A).signal is Signal.PASS


@pytest.mark.parametrize("how", ["void", "join", "resolve", "alias", "identified", "excluded"])
def test_one_iris_taken_in_twice_stops_both_numbers_until_any_mend_reaches_the_kit(incident, kit, how):
    other = incident.kit("b")
    kit.visit("PM-9", *B), kit.visit("PM-8", *B, seed=1), kit.visit("PM-1", *A), incident.sync(kit, other)
    assert check(other, "PM-9", B, seed=2).signal is Signal.ALARM
    if barcodes := {"void": ["EI:VOID"] * 2, "join": ["EI:JOIN", "PM-9"], "resolve": ["EI:RESOLVE:twins"]}.get(how):
        kit.scan("PM-8", *barcodes)
    elif how == "alias":
        incident.mend(Mend("join", "PM-9", "PM-8"))
    else:
        incident.decide(incident.queue()[0].records, how)
    incident.sync(kit, other), other.restart()
    assert (check(other, "PM-9", B, seed=2).signal, incident.alerts()) == (Signal.PASS, [])


def test_joining_two_people_lets_neither_pass_and_can_be_undone(kit):
    kit.visit("PM-1", *A, hours=None), kit.visit("PM-2", *B, hours=None)
    assert "nobody passes" in kit.scan("EI:JOIN:PM-1").lines[-1]
    assert check(kit, "PM-1", B, hours=None).signal is Signal.ALARM
    kit.restart(), kit.scan("PM-2", "EI:UNDO")
    assert [check(kit, *tagged).signal for tagged in (("PM-1", A), ("PM-2", B))] == [Signal.PASS] * 2


def test_a_poor_eye_is_asked_for_again_and_the_conflict_alarm_still_works(kit):
    kit.scan("PM-1", "EI:HOURS:10")
    progress = kit.show(blurred(A[0]))
    assert (progress.report.signal, progress.side) == (Signal.RETAKE, "right")
    assert (kit.show(A[0]).side, kit.show(A[1]).report.signal) == ("left", Signal.TAKEN_IN)
    assert sides(kit.sheet("PM-1")) == ["right", "right", "left"]
    assert check(kit, "PM-1", B).signal is Signal.ALARM


def test_an_eye_that_stays_poor_is_asked_for_only_once_more(kit):
    kit.scan("PM-1"), kit.show(blurred(A[0]))
    progress = kit.show(blurred(A[0], 3.2))
    assert (progress.report.signal, progress.side) == (Signal.EYE_SAVED, "left")


def test_the_same_eye_again_is_kept_as_what_it_is(kit):
    kit.scan("PM-1", "EI:HOURS:10"), kit.show(A[0])
    progress = kit.show(A[0], 1)
    assert (progress.side, "same eye again" in progress.report.lines[0]) == ("left", True)
    kit.show(A[1])
    assert (sides(kit.sheet("PM-1")), check(kit, "PM-1", B).signal) == (["right", "right", "left"], Signal.ALARM)


def test_going_on_to_the_other_eye_in_place_of_a_retake_files_it_rightly(kit):
    kit.scan("PM-1"), kit.show(replace(view(A[0]), quality=replace(view(A[0]).quality, iris_sclera_contrast=0)))
    assert (kit.show(A[1]).report.signal, sides(kit.sheet("PM-1"))) == (Signal.TAKEN_IN, ["right", "left"])


def test_any_visit_can_be_voided_after_a_restart_and_its_alerts_go_with_it(incident, kit):
    kit.visit("PM-9", *B), kit.visit("PM-8", *B, seed=1), kit.visit("PM-1", *A), incident.exchange(kit)
    assert incident.alerts() == [("PM-8", "PM-9")]
    kit.restart()
    assert (kit.scan("PM-8", "EI:VOID").signal, standings(kit.sheet("PM-8"))) == (Signal.ASKING, ["intake"])
    assert (kit.scan("EI:VOID").signal, standings(kit.sheet("PM-8"))) == (Signal.VOIDED, ["void"])
    assert (kit.scan("EI:VOID").signal, kit.scan("PM-9").signal) == (Signal.FAULT, Signal.READY)
    incident.exchange(kit)
    assert (incident.alerts(), incident.status().bodies) == ([], 2)


def test_the_last_visit_can_be_voided_after_a_restart_and_brought_back(kit):
    kit.visit("PM-1", *A), kit.restart()
    report = kit.scan("EI:VOID")
    assert (report.signal, report.body, len(kit.recorder.known)) == (Signal.VOIDED, "PM-1", 0)
    kit.restart()
    assert (kit.scan("EI:UNDO").signal, kit.scan("EI:UNDO").signal) == (Signal.MENDED, Signal.FAULT)
    assert check(kit, "PM-1", A).signal is Signal.PASS


def test_taking_back_a_misscanned_tag_harms_no_body(kit):
    kit.visit("PM-1", *A), kit.visit("PM-2", *B)
    reader = once_each(kit.round.scan)
    for text in ("PM-1", "EI:VOID", "EI:VOID", "PM-3", "EI:VOID"):  # The reader fires twice.
        reader(text)
    assert kit.scan("EI:VOID").signal is Signal.FAULT
    assert [standings(kit.sheet(number)) for number in ("PM-1", "PM-2")] == [["intake"]] * 2


def test_voiding_an_intake_does_not_promote_a_failed_check(kit):
    kit.visit("PM-1", *A, hours=None), kit.visit("PM-1", *B, hours=None)
    kit.round.mend(Mend("void", "PM-1", code=kit.sheet("PM-1").visits[0].code))
    assert check(kit, "PM-1", B).signal is Signal.UNKNOWN


def test_a_stranger_who_is_tried_again_without_the_hours_is_still_a_stranger(kit):
    kit.scan("EI:OPERATOR:lead"), kit.visit("PM-1", *A), check(kit, "PM-1", B)
    assert check(kit, "PM-1", B, seed=2, hours=None).signal is Signal.ALARM
    kit.visit("PM-1", None, purpose="release")
    assert "another person" in kit.scan("EI:RELEASE-ON:tattoo", "the family").lines[0]


@pytest.mark.parametrize("works_on", [False, True], ids=["in touch at once", "after more work"])
def test_a_restored_card_learns_the_bodies_that_it_has_lost(incident, kit, tmp_path, works_on):
    kit.visit("PM-1", *A), kit.copy_card(tmp_path / "copy"), kit.visit("PM-2", *B)
    incident.exchange(kit), kit.roll_back(tmp_path / "copy")
    if works_on:
        kit.visit("PM-3", *C), check(kit, "PM-3", C)
    incident.exchange(kit)
    assert check(kit, "PM-2", B).signal is Signal.PASS


def test_two_kits_that_each_place_their_own_intake_leave_one(incident, kit):
    other = incident.kit("b")
    kit.visit("PM-1", A[0]), other.visit("PM-1", None, A[1]), incident.sync(kit, other)
    kit.scan("PM-1", "EI:PLACE:the bag"), other.scan("PM-1", "EI:PLACE:the bag"), incident.sync(kit, other)
    assert (check(kit, "PM-1", A).signal, incident.alerts()) == (Signal.PASS, [])


def test_a_body_is_renumbered_with_its_checks_and_can_be_found_from_each_number(kit):
    kit.visit("PM-1", *A), check(kit, "PM-1", A), kit.scan("EI:REFILE", "PM-2", "EI:REFILE", "PM-3")
    assert (standings(kit.sheet("PM-3")), check(kit, "PM-3", A, seed=2).signal) == (["intake", "passed"], Signal.PASS)
    for number in ("PM-1", "PM-2"):
        assert ["filed under PM-3" in mend.what for mend in kit.sheet(number).mends] == [True]


def test_a_question_is_cancelled_and_not_answered_by_a_slip(kit):
    kit.scan("EI:OPERATOR:lead"), kit.visit("PM-2", *B), kit.visit("PM-1", *A)
    assert kit.scan("EI:REFILE", "EI:VOID").signal is Signal.READY
    assert kit.scan("EI:RELEASE-ON:teeth", "PM-2").signal is kit.scan("EI:REFILE:EI:VOID").signal is Signal.FAULT
    assert kit.sheet("PM-1").mends == []


def test_a_body_with_no_eyes_is_in_every_list_with_its_hours(incident, kit):
    assert kit.scan("PM-0", "EI:HOURS:30", "EI:MISSING:destroyed", "EI:MISSING:destroyed").signal is Signal.NO_IRIS
    assert run_json("kit", "status", "--config", kit.settings_file())["bodies_only_here"] == ["PM-0"]
    other = incident.kit("b")
    incident.sync(kit, other)
    (row,) = exported(incident)[2]
    assert (row["reference"], row["hours"], row["picture"]) == ("PM-0", "30.0", "none: destroyed")
    assert (incident.status().bodies, other.sheet("PM-0").hours_since_death) == (1, 30)
    assert check(other, "PM-0", A).signal is Signal.INCONCLUSIVE
    assert "has this number already" in kit.scan("PM-0").lines[-1]


def test_a_first_visit_with_the_wrong_purpose_is_made_the_intake(kit):
    assert check(kit, "PM-1", A, seed=0).signal is Signal.UNKNOWN
    assert kit.scan("EI:PLACE:it was an intake").signal is Signal.MENDED
    assert check(kit, "PM-1", A).signal is Signal.PASS
    assert [finding.state for finding in kit.sheet("PM-1").findings] == ["resolved"]


def test_placing_a_visit_files_it_as_the_body_but_passes_nobody(kit):
    kit.visit("PM-1", *A, hours=None), check(kit, "PM-1", B, hours=None), kit.scan("EI:PLACE:the tattoo")
    assert (standings(kit.sheet("PM-1")), kit.scan("PM-1").signal) == (["intake", "placed"], Signal.READY)
    assert check(kit, "PM-1", B, seed=2, hours=None).signal is Signal.INCONCLUSIVE


def test_hours_and_sides_are_corrected_and_change_the_verdict(kit):
    kit.visit("PM-1", *A, hours=None), kit.scan("EI:FIX-HOURS:12,5")
    kit.scan("EI:RELEASE", "PM-1"), kit.show(B[0]), kit.scan("EI:HOURS:14")
    assert kit.show(B[1]).report.signal is Signal.ALARM
    kit.scan("EI:FIX-SIDE:right")
    sheet = kit.sheet("PM-1")
    assert ([visit.hours_since_death for visit in sheet.visits], sides(sheet)[2:]) == ([12.5, 14], ["right", "right"])


def test_a_release_on_other_evidence_says_who_why_and_to_whom_and_is_no_pass(incident, kit):
    kit.visit("PM-1", *A)
    assert kit.visit("PM-1", None, purpose="release").signal is Signal.INCONCLUSIVE
    assert "who made it" in kit.scan("EI:RELEASE-ON:dental chart", "Harbour Funerals").lines[0]
    assert kit.scan("EI:OPERATOR:lead", "EI:RELEASE-ON").signal is Signal.FAULT
    assert kit.scan("EI:RELEASE-ON:dental chart", "Harbour Funerals").signal is Signal.RELEASED
    details = kit.records()[-1].details
    assert (details.operator, details.event) == ("lead", Release("PM-1", "Harbour Funerals", "dental chart"))
    incident.exchange(kit)
    assert [mend.what for mend in incident.sheet("PM-1").mends] == [
        "Released to Harbour Funerals on other evidence, not a pass. dental chart (by lead at a)"
    ]


@pytest.mark.parametrize("barcode", ["EI:RELEASE-ON:the tag:", "EI:PLACE:the tag"])
def test_no_word_overrules_eyes_that_are_another_persons(kit, barcode):
    kit.scan("EI:OPERATOR:lead"), kit.visit("PM-1", *A), check(kit, "PM-1", B)
    report = kit.scan(barcode)
    report = kit.scan("the family") if report.signal is Signal.ASKING else report
    assert (report.signal, "another person" in report.lines[0], kit.sheet("PM-1").mends) == (Signal.FAULT, True, [])


def test_a_visit_that_another_kit_voids_in_mid_body_does_not_pass(incident, kit):
    other = incident.kit("b")
    kit.visit("PM-1", *A), kit.scan("EI:RELEASE", "PM-1"), kit.show(A[0], 1), incident.sync(kit, other)
    other.scan("PM-1", "EI:VOID", "EI:VOID"), incident.sync(other, kit)
    assert kit.show(A[1], 1).report.signal is Signal.INCONCLUSIVE


def test_a_real_kit_never_loads_the_mock_sensor(tmp_path):
    with Incident(tmp_path) as incident:
        config = incident.kit("a").settings_file()
    script = (
        "import sys; from edgeiris.kit.daemon import Daemon; from edgeiris.cli import app;"
        "Daemon.run = lambda *_, **__: print(*sys.modules); app(['kit', 'run', '--config', sys.argv[1]])"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, config], text=True).split()
    assert {"edgeiris.kit.daemon", "edgeiris.kit.devices.mock", "edgeiris.synthetic"} & set(loaded) == {
        "edgeiris.kit.daemon"
    }
