"""Findings, decisions and the derived tables."""

import pytest
from msgspec.structs import replace

from edgeiris.cases.mends import Mend
from edgeiris.errors import InvalidValueError
from edgeiris.gallery.admin.erasure import erase_case
from edgeiris.gallery.casework.matcher import match_backlog, sole_matcher
from edgeiris.gallery.casework.tables import DERIVED
from edgeiris.gallery.transfer.import_plan import Item
from edgeiris.gallery.transfer.importing import Importer
from edgeiris.images import encode_png
from edgeiris.kit.capture.hands import operate
from edgeiris.kit.capture.signals import Signal
from tests.cases.truth import made_up
from tests.support import eye, refusal, run, run_json

A, B, C = (1, 2), (5, 6), (7, 8)


@pytest.fixture
def incident(either_database):
    return either_database


@pytest.fixture
def kit(incident):
    return incident.kit("a")


def command(incident, *words):
    return run_json("gallery", *words, "--dir", incident.gallery.path)


def add_missing(incident, reference, identity, seed=2):
    Importer(incident.store, "living", "lead", "nir").add(
        Item(incident.folder, reference), encode_png(eye(identity, seed))
    )
    match_backlog(incident.gallery, incident.store)


def test_a_decision_ends_one_finding_and_the_next_wrong_body_opens_another(incident, kit):
    kit.visit("PM-1", *A), kit.visit("PM-1", *B, purpose="release"), incident.exchange(kit)
    (first,) = incident.queue()
    incident.decide(first.records, "excluded"), incident.exchange(kit)
    assert (first.finding, incident.queue(), kit.scan("PM-1").signal) == (
        "Two people under one number",
        [],
        Signal.READY,
    )
    kit.visit("PM-1", *C, purpose="release"), incident.exchange(kit)
    (second,) = incident.queue()
    assert {f.code: f.state for f in incident.sheet("PM-1").findings} == {first.code: "resolved", second.code: "open"}


def test_a_decision_that_two_intakes_differ_does_not_say_whose_number_it_is(incident, kit):
    other = incident.kit("b")
    kit.visit("PM-1", *A), other.visit("PM-1", *B), incident.sync(kit, other)
    incident.decide(incident.queue()[0].records, "excluded"), incident.sync(kit, other)
    assert [(task.blocks, task.stage) for task in incident.queue()] == [(True, "decision")]
    with pytest.raises(InvalidValueError, match="one of the intakes must go"):
        incident.mend(Mend("resolve", "PM-1", reason="Seen."))
    assert "may hold two people" in refusal("gallery", "erase", "PM-1", "--yes", "--dir", incident.gallery.path)


def test_the_board_finds_two_one_eyed_intakes_to_be_one_body(incident, kit):
    other = incident.kit("b")
    kit.visit("PM-1", A[0]), other.visit("PM-1", None, A[1]), incident.sync(kit, other)
    incident.decide(incident.queue()[0].records, "identified"), incident.sync(kit, other)
    assert (incident.queue(), other.visit("PM-1", *A, seed=1, purpose="release").signal) == ([], Signal.PASS)


def test_reconcile_withdraws_what_no_longer_scores(incident, kit):
    (
        kit.visit("PM-1", A[0]),
        kit.visit("PM-2", A[0], seed=1),
        incident.exchange(kit),
        add_missing(incident, "AM-1", A[0]),
    )
    assert [task.kind for task in incident.queue()] == ["two numbers", "candidate", "candidate"]
    replace(incident.gallery.calibration, tail_score=100).save(incident.gallery.path / "strict.json")
    incident.gallery.change_settings(thresholds="strict.json")
    assert command(incident, "reconcile") == {"compared": 3, "consistent": 0, "new": 0}
    assert (incident.queue(), {f["state"] for f in command(incident, "case", "PM-1")["findings"]}) == (
        [],
        {"withdrawn"},
    )


def test_one_iris_under_two_hundred_numbers_is_one_finding(incident, kit):
    for n in range(200):
        operate(kit.round, f"PM-{n:03}", {side: made_up(0, side, n) for side in ("right", "left")})
    incident.exchange(kit)
    assert command(incident, "reconcile") == {"compared": 79_800, "consistent": 39_800, "new": 0}
    assert [len(task.numbers) for task in incident.queue()] == [200]
    assert (len(incident.alerts()), sum(record.header.kind == "match" for record in kit.records())) == (1, 398)
    incident.mend(Mend("void", "PM-000")), erase_case(incident.gallery, incident.store, "PM-001", "postmortem", "lead")
    match_backlog(incident.gallery, incident.store)
    assert [len(task.numbers) for task in incident.queue()] == [198]


def test_one_person_is_identified_as_one_body_and_an_opinion_lapses_with_its_evidence(incident, kit):
    kit.visit("PM-1", A[0]), incident.exchange(kit)
    add_missing(incident, "AM-1", A[0]), add_missing(incident, "AM-2", A[0], 1)
    first, second = incident.queue()
    incident.decide(first.records, "identified")
    with pytest.raises(InvalidValueError, match=f"PM-1 is identified as {first.other} already"):
        incident.decide(second.records, "identified")
    incident.mend(Mend("refile", "PM-1", "PM-2"))
    assert [given.outdated for given in incident.book("PM-2").opinions] == [True]
    assert [task.body for task in incident.queue()] == ["PM-2", "PM-2"]


def test_an_excluded_candidate_returns_only_with_new_evidence(incident, kit):
    kit.visit("PM-1", A[0]), incident.exchange(kit), add_missing(incident, "AM-1", A[0])
    incident.decide(incident.queue()[0].records, "excluded")
    command(incident, "reconcile")
    assert incident.queue() == []
    kit.visit("PM-1", A[0], seed=1, purpose="transfer"), incident.exchange(kit)
    assert [(task.other, task.stage) for task in incident.queue()] == [("AM-1", "decision")]


def test_the_derived_tables_are_rebuilt_from_the_records_alone(incident, kit):
    (
        kit.visit("PM-1", *A),
        kit.visit("PM-1", *B, purpose="release"),
        kit.visit("PM-2", *A, seed=1),
        kit.scan("EI:JOIN:PM-1"),
    )
    kit.visit("PM-3", *C), kit.scan("EI:VOID"), incident.exchange(kit), add_missing(incident, "AM-1", B[0])
    before, queue = incident.derived(), incident.queue()
    with sole_matcher(incident.gallery, incident.store):
        assert "stop it" in refusal("gallery", "rebuild", "--dir", incident.gallery.path)
    with incident.store.writing() as ledger:
        for table in DERIVED:
            table.drop(ledger.db)
    run("gallery", "rebuild", "--dir", incident.gallery.path)
    after = incident.derived()
    for tables in (before, after):
        tables["feed"] = {record for _, record in tables["feed"]}
    assert (after, incident.queue(), len(queue), all(before.values())) == (before, queue, 2, True)


def test_the_commands_show_a_case_and_mend_it(incident, kit):
    (
        kit.visit("PM-008", *A),
        kit.visit("PM-9", *B),
        kit.visit("PM-008", *B, seed=1, purpose="release"),
        incident.exchange(kit),
    )
    where = "--dir", incident.gallery.path
    assert "did you mean 'PM-008'?" in refusal("gallery", "case", "pm-8", *where)
    failed = command(incident, "case", "pm-008")["visits"][1]["code"]
    assert f"{failed}  release check: unplaced (conflict)" in run("gallery", "case", "PM-008", *where).stdout
    assert failed in refusal("gallery", "mend", "refile", "PM-008", "PM-9", *where)
    moved = command(incident, "mend", "refile", "PM-008", "PM-9", "--code", failed)
    assert ([visit["standing"] for visit in moved["visits"]], incident.alerts()) == (["intake", "passed"], [])
    command(incident, "mend", "withdraw", "PM-9"), incident.exchange(kit)
    assert (incident.alerts(), len(kit.sheet("PM-008").visits)) == ([("PM-008", "PM-9")], 2)


def test_one_capture_is_refiled_without_its_visit(incident, kit):
    kit.visit("PM-1", A[0], B[1]), kit.visit("PM-2", *B, seed=1), incident.exchange(kit)
    incident.mend(Mend("refile", "PM-1", "PM-2", incident.sheet("PM-1").visits[0].captures[1].code))
    incident.exchange(kit)
    assert [kit.visit(*tagged, seed=2, purpose="release").signal for tagged in (("PM-1", *A), ("PM-2", *B))] == [
        Signal.PASS
    ] * 2


def test_an_erasure_follows_aliases_and_spares_what_was_refiled_away(incident, kit):
    kit.visit("PM-1", *A), kit.visit("PM-1", *B), kit.scan("EI:REFILE:PM-2")
    kit.visit("OLD-1", *A, seed=1), kit.scan("EI:JOIN:PM-1"), incident.exchange(kit)
    erase_case(incident.gallery, incident.store, "old-1", "postmortem", "lead"), incident.exchange(kit)
    assert (incident.status().captures, incident.status().bodies, len(kit.recorder.known)) == (2, 1, 2)
    assert kit.visit("PM-2", *B, seed=1, purpose="release").signal is Signal.PASS


def test_an_import_of_bodies_is_one_visit_and_a_later_one_is_a_check(incident, tmp_path):
    (folder := tmp_path / "in/PM-1").mkdir(parents=True)
    for names in ({"a_R.png": A[0], "a_L.png": A[1]}, {"b_R.png": B[0]}):
        for name, identity in names.items():
            (folder / name).write_bytes(encode_png(eye(identity)))
        command(incident, "import", folder.parent, "--postmortem")
    assert [(visit.standing, len(visit.captures)) for visit in incident.sheet("PM-1").visits] == [
        ("intake", 2),
        ("unplaced", 1),
    ]
