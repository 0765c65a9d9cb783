"""Visits that are broken off, and in which the camera may have moved on to another body."""

import pytest

from edgeiris.kit.capture.signals import Signal
from tests.kit.test_slips import A, B, C, check, sides, standings


@pytest.fixture
def kit(incident):
    return incident.kit("a")


def test_a_restart_in_mid_body_keeps_the_purpose_the_operator_and_the_visit(kit):
    kit.visit("PM-1", *A)
    kit.scan("EI:OPERATOR:team b", "EI:RELEASE", "PM-1", "EI:HOURS:20"), kit.show(A[0], 1), kit.restart()
    now = kit.round.progress()
    assert (now.purpose, now.operator, now.body, now.side, now.hours_since_death) == (
        "release",
        "team b",
        "PM-1",
        "left",
        20,
    )
    assert (kit.show(A[1], 1).report.signal, standings(kit.sheet("PM-1"))) == (Signal.PASS, ["intake", "passed"])
    assert b"team b" not in b"".join(path.read_bytes() for path in kit.store.database.file.parent.iterdir())


@pytest.mark.parametrize("between", [[], ["PM-2", "EI:FINISH"]], ids=["at once", "after another body"])
def test_redoing_an_interrupted_intake_is_an_intake_and_not_a_pass(kit, between):
    kit.scan("PM-1"), kit.show(A[0]), kit.restart(), kit.scan(*between, "PM-1"), kit.show(A[0], 1)
    assert kit.show(A[1], 1).report.signal is Signal.TAKEN_IN
    assert kit.visit("PM-1", None, A[1], seed=2, purpose="release").signal is Signal.PASS


@pytest.mark.parametrize("purpose", ["intake", "release"])
def test_another_body_after_an_interruption_does_not_pass_on_the_first_ones_eye(kit, purpose):
    if purpose == "release":
        kit.visit("PM-1", *A)
    kit.scan(f"EI:{purpose}", "PM-1"), kit.show(A[0], 1), kit.restart()
    assert kit.show(B[1]).report.signal is not Signal.PASS
    assert check(kit, "PM-1", B).signal is not Signal.PASS
    assert check(kit, "PM-1", A, seed=2).signal is Signal.PASS


def test_after_a_refused_tag_the_next_bodys_eye_is_not_filed_under_the_last(kit):
    kit.scan("PM-1"), kit.show(A[0]), kit.scan("PM-2")
    assert (kit.show(B[0]).report.signal, sides(kit.sheet("PM-1"))) == (Signal.FAULT, ["right"])
    kit.scan("PM-1")
    assert kit.show(A[1]).report.signal is Signal.TAKEN_IN


@pytest.mark.parametrize("taken_in", [A, (A[0], None)], ids=["both eyes", "one eye"])
def test_a_strangers_eye_in_a_visit_that_passed_does_not_pass_the_stranger(kit, taken_in):
    kit.visit("PM-1", *taken_in, hours=None)
    assert check(kit, "PM-1", (A[0], B[1]), hours=None).signal is Signal.PASS
    assert check(kit, "PM-1", B, seed=2, hours=None).signal is Signal.INCONCLUSIVE


def test_a_check_adds_the_eye_that_the_intake_lacked(kit):
    kit.visit("PM-1", A[0]), check(kit, "PM-1", A)
    assert check(kit, "PM-1", (None, A[1]), seed=2).signal is Signal.PASS


@pytest.mark.parametrize("on_file", [False, True])
def test_a_check_with_one_eye_of_another_body_is_unplaced_and_blocks_neither(kit, on_file):
    hours = None if on_file else 10
    kit.visit("PM-1", *A, hours=hours), kit.visit("PM-2", *(B if on_file else C), hours=hours)
    report = check(kit, "PM-1", (A[0], B[1]), hours=hours)
    assert (report.signal, standings(kit.sheet("PM-1"))) == (
        Signal.ALARM if on_file else Signal.INCONCLUSIVE,
        ["intake", "unplaced"],
    )
    assert check(kit, "PM-1", A, seed=2).signal is check(kit, "PM-2", B if on_file else C, seed=2).signal is Signal.PASS
    kit.scan("PM-1", "EI:VOID", "EI:VOID")
    assert standings(kit.sheet("PM-1")) == ["intake", "void", "passed"]


@pytest.mark.parametrize("ending", ["EI:FINISH", "EI:NEXT"])
def test_finishing_the_last_body_at_the_next_one_gives_no_green(kit, ending):
    kit.visit("PM-1", *A), kit.scan("EI:RELEASE", "PM-1"), kit.show(A[0], 1)
    assert [kit.scan(text).signal for text in ("PM-2", "EI:HOURS:3")] == [Signal.FAULT] * 2
    assert kit.scan(ending).signal is Signal.INCONCLUSIVE
    assert kit.sheet("PM-1").visits[1].what.startswith("release check: matches the intake, but the kit gave no pass")
