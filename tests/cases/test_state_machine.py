"""Three kits and a gallery, through every slip. EDGEIRIS_STEPS and EDGEIRIS_SEED make a longer or another run."""

import os
import random
import re
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from edgeiris.cases import reference
from edgeiris.cases.mends import Mend
from edgeiris.errors import InvalidValueError
from edgeiris.gallery.casework.tables import mentions
from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.uplink.tables import shares
from edgeiris.records.schema import records
from edgeiris.sync.messages import Delivery, Page
from tests.cases.truth import EYES, PEOPLE, Seen, Truth, made_up, plain
from tests.incident import Incident

NUMBERS = [f"PM-{person}" for person in PEOPLE]
kits, people = st.integers(0, 2), st.sampled_from(PEOPLE)
places = st.integers(0, 3)  # The last is the gallery.
tags = st.sampled_from([*NUMBERS, "pm-0", "PM-1 "])
purposes = st.sampled_from(["intake", "intake", "transfer", "release"])
dice = st.integers(0, 2**16).map(random.Random)


class Mortuary(RuleBasedStateMachine):
    def __init__(self, tally):
        super().__init__()
        self.tally = tally
        self.folder = tempfile.TemporaryDirectory()
        self.incident = Incident(Path(self.folder.name))
        self.kits = [self.incident.kit(name) for name in "abc"]
        self.truth, self.frames, self.sent, self.pages = Truth(), count(), [[], [], []], [[], [], []]

    def teardown(self):
        self.incident.close()
        self.folder.cleanup()

    def held(self, place):
        store = self.incident.store if place == 3 else self.kits[place].store
        tables = [mentions.c.record] if place == 3 else [records.c.id, shares.c.record]
        with store.reading() as ledger:
            return {record for column in tables for record in ledger.db.scalars(sa.select(column))}

    def book(self, place):
        return self.incident.book(*NUMBERS) if place == 3 else self.kits[place].recorder.book(*NUMBERS)

    # What an operator does.

    def show(self, place, person, side, poor):
        kit = self.kits[place]
        hand, held = kit.round._hand, self.held(place)
        founding = hand.purpose == "intake" and not self.truth.claims(hand.body, held)
        kit.show(made_up(person, side, next(self.frames) % 200, poor=poor))
        (record,) = (record.id for record in kit.records(held) if record.header.kind == "capture")
        seen = self.truth.visits.setdefault(hand.code, Seen(plain(hand.body), founding))
        seen.captures[record] = person, side, poor

    def present(self, place, person, tag, purpose, hours=None, rng=None, stop_after=99):
        """Follow the prompts. With dice, make slips on the way."""
        kit = self.kits[place]
        if (in_hand := kit.round.progress().body) and (not rng or rng.random() < 0.3):
            self.hear(place, None, in_hand, kit.scan("EI:FINISH"))
        kit.scan(f"EI:{purpose}", tag, *[f"EI:HOURS:{hours}"] * (hours is not None))
        for _ in range(stop_after):
            if not (side := kit.round.progress().side):
                break
            if side not in EYES[person] or (rng and rng.random() < 0.1):
                kit.scan("EI:MISSING:will not open")
            else:
                shown = rng.choice(EYES[person]) if rng and rng.random() < 0.15 else side
                self.show(place, person, shown, poor=bool(rng and rng.random() < 0.15))
        report = kit.round.progress().report
        self.hear(place, person, tag, report)
        return report.signal

    def hear(self, place, person, tag, report):
        assert report.signal is not Signal.FAULT, report
        self.tally[report.signal.name] += 1
        if report.signal is Signal.PASS:
            claims = self.truth.claims(tag, self.held(place))
            assert claims == {person}, f"person {person} passed under {tag!r}, which is taken in as {claims}"

    def mend(self, place, action, body, value="", code=""):
        held, wanted = self.held(place), Mend(action, body, value, code, "Checked by hand.")
        if place == 3:
            record = self.incident.mend(wanted)
        else:
            self.kits[place].scan("EI:OPERATOR:lead")
            self.kits[place].round.mend(wanted)
            record = self.kits[place].records(held)[0]
        self.tally[action] += 1
        if action in {"refile", "place"}:
            to = plain(value or self.book(place).case(body).number)
            founding = not self.truth.claims(to, held, apart_from=code)
            moved = dict.fromkeys(record.event.along, (record.event.rank, record.id, to, False))
            self.truth.mends[record.id] = "move", None, moved | {code: (record.event.rank, record.id, to, founding)}
        elif action == "join":
            self.truth.mends[record.id] = "join", None, {plain(record.event.body), plain(value)}
        else:
            self.truth.mends[record.id] = action, record.event.record if action == "withdraw" else code, None

    @rule(place=kits, person=people, purpose=purposes, hours=st.sampled_from([None, 10]), rng=dice)
    def a_body_comes_under_its_own_tag(self, place, person, purpose, hours, rng):
        self.step()
        self.present(place, person, NUMBERS[person], purpose, hours, rng)

    @rule(place=kits, person=people, tag=tags, purposes=st.lists(purposes, min_size=1, max_size=3), rng=dice)
    def a_body_comes_under_any_tag_and_is_tried_again(self, place, person, tag, purposes, rng):
        self.step()
        for purpose in purposes:
            self.present(place, person, tag, purpose, rng.choice([None, None, 10]), rng)

    @rule(place=kits, person=people, tag=tags, purpose=purposes, rng=dice, next_person=st.none() | people)
    def the_power_fails_in_mid_body(self, place, person, tag, purpose, rng, next_person):
        self.step()
        self.present(place, person, tag, purpose, rng=rng, stop_after=1)
        before = self.kits[place].round.progress()
        self.kits[place].restart()
        assert self.kits[place].round.progress().purpose == before.purpose
        if next_person is not None:
            self.present(place, next_person, tag, purpose, rng=rng)

    @rule(place=places, tag=tags, other=tags, rng=dice)
    def somebody_mends_something_rightly_or_not(self, place, tag, other, rng):
        self.step()
        book = self.book(place)
        if not (case := book.case(tag)) or not case.live:
            return
        visit, mends = rng.choice(case.live), [f.record for f in book.history(case) if f.record in self.truth.mends]
        eyes = [eye.code for eye in visit.captures] or ["none"]
        action, value, code = rng.choice(
            [
                ("void", "", visit.code),
                ("refile", other, visit.code),
                ("place", "", visit.code),
                ("hours", rng.choice(["unknown", "12"]), visit.code),
                ("side", rng.choice(["right", "left"]), rng.choice(eyes)),
                ("join", other, ""),
                ("resolve", "", rng.choice([f.code for f in book.open_findings(case)] or ["none"])),
                ("withdraw", "", rng.choice(mends or ["none"])),
            ]
        )
        if action != "place" or (visit.eyes and visit.role != "intake"):
            try:
                self.mend(place, action, tag, value, code)
            except InvalidValueError:
                self.tally["refused"] += 1

    # What the link does.

    @rule(place=kits, rng=dice, loss=st.sampled_from([0, 0, 0.3]))
    def a_kit_is_in_touch(self, place, rng, loss):
        self.step()

        def passes(message):
            if isinstance(message, Delivery | Page):
                (self.sent if isinstance(message, Delivery) else self.pages)[place].append(message)
            return rng.random() >= loss

        self.incident.exchange(self.kits[place], passes)

    @rule(place=kits, rng=dice)
    def old_messages_come_late_or_again(self, place, rng):
        self.step()
        kit, (sent, pages) = (
            self.kits[place],
            (rng.sample(m, len(m) // 2) for m in (self.sent[place], self.pages[place])),
        )
        self.incident.receiver.take(kit.name, map(kit.channel.seal_up, sent))
        kit.recorder.learn(kit.courier.receive(pages, 0))

    # What must hold.

    @rule(place=kits, person=people, rng=dice)
    def after_the_documented_mend_the_right_body_passes(self, place, person, rng):
        """As docs/cases.md says, with no link: only intakes and joins are touched, and failed checks are left."""
        self.step()
        if in_hand := self.kits[place].round.progress().body:
            self.hear(place, None, in_hand, self.kits[place].scan("EI:FINISH"))
        self.put_right(place, person, rng)
        case = self.book(place).case(NUMBERS[person])
        if not (case and case.on_file() == "reference"):
            assert self.present(place, person, NUMBERS[person], "intake") in {Signal.TAKEN_IN, Signal.ALARM}
            self.put_right(place, person, rng)
        signal = self.present(place, person, NUMBERS[person], "release")
        # Only now can the kit see that an eye which this number lacks was taken in under another.
        if signal is Signal.ALARM and self.on_file_elsewhere(place):
            assert self.put_right(place, person, rng, self.on_file_elsewhere(place))
            self.put_right(place, person, rng)
            signal = self.present(place, person, NUMBERS[person], "release")
        assert signal is Signal.PASS
        self.tally["passed after mending"] += 1

    def on_file_elsewhere(self, place):
        return re.findall(r"this iris is on file as '(.+)'", "\n".join(self.kits[place].round.progress().report.lines))

    def put_right(self, place, person, rng, also=()):
        for done in range(200):
            if not (mend := self.next_mend(place, person, rng, also)):
                return done
            self.mend(place, *mend)
        raise AssertionError("the mends do not end")

    def next_mend(self, place, person, rng, also):
        book = self.book(place)
        if not (case := book.case(NUMBERS[person])):
            return None
        for fact in book.in_force:
            if self.truth.mends.get(fact.record, [""])[0] == "join":
                return "withdraw", fact.event.body, "", fact.record
        blocking = [finding for finding in book.open_findings(case) if finding.blocks]
        for named in (
            case,
            *(other for finding in blocking for other in finding.cases),
            *filter(None, map(book.case, also)),
        ):
            for visit in (visit for visit in named.live if visit.standing != "unplaced"):
                seen = self.truth.visits.get(visit.code, Seen("", False))
                first = [seen.captures[eye.capture] for eye in visit.sittings[0]] if visit.eyes else []
                if len(seen.people) > 1 or (visit.role == "intake" and all(poor for *_, poor in first)):
                    return "void", named.number, "", visit.code
                if visit.eyes and (owner := NUMBERS[min(seen.people)]) != plain(named.number):
                    return rng.choice(
                        [("refile", named.number, owner, visit.code), ("void", named.number, "", visit.code)]
                    )
        if any(finding.kind == "two people" for finding in blocking):  # One person, with a different eye in each.
            return "place", case.number, "", case.intakes[-1].code
        return None

    @rule(rebuild=st.booleans())
    def with_the_same_records_all_agree_and_a_rebuild_changes_nothing(self, rebuild):
        self.step()
        self.incident.sync(*self.kits)
        books = [self.book(place) for place in range(4)]
        answers = [
            (
                {
                    case.numbers: [(v.code, v.standing, v.verdict, v.captures) for v in case.visits]
                    for case in book.cases
                },
                sorted((f.code, f.state, f.text) for case in book.cases for f in book.findings(case)),
            )
            for book in books
        ]
        assert answers[:3] == [answers[3]] * 3
        assert sorted(task.code for task in self.incident.queue()) == sorted(f.code for f in books[3].open_findings())
        searched = sum(len(visit.eyes) for case in books[3].cases for visit in case.visits)
        assert [len(kit.recorder.known) for kit in self.kits] == [searched] * 3
        self.check_that_no_iris_is_under_two_numbers_unnoticed(books[3])
        if rebuild:
            before = self.incident.derived()
            self.incident.rebuild()
            assert self.incident.derived() == before
        self.tally["agreed"] += 1

    def check_that_no_iris_is_under_two_numbers_unnoticed(self, book):
        owners = {}
        for case in book.cases:
            for visit in case.intakes:
                for eye in visit.eyes:
                    person, side, poor = self.truth.visits[visit.code].captures[eye.capture]
                    if not poor and (other := owners.setdefault((person, side), case)) is not case:
                        assert any(f.kind == "two numbers" and f.is_about(other) for f in book.findings(case))

    def step(self):
        self.tally["steps"] += 1


def play(steps, first_seed=0):
    tally, seeds = Counter(), count(first_seed)
    short = settings(
        max_examples=4,
        stateful_step_count=50,
        phases=[Phase.generate],
        derandomize=False,
        suppress_health_check=list(HealthCheck),
    )
    while tally["steps"] < steps:
        run_state_machine_as_test(seed(next(seeds))(lambda: Mortuary(tally)), settings=short)
    return tally


@pytest.mark.slow
def test_no_slip_lets_the_wrong_body_pass_or_locks_the_right_one_out():
    tally = play(int(os.environ.get("EDGEIRIS_STEPS", "1000")), int(os.environ.get("EDGEIRIS_SEED", "0")))
    print(dict(tally))
    assert all(tally[what] for what in ("PASS", "ALARM", "INCONCLUSIVE", "refile", "passed after mending", "agreed"))


def a_failed_intake_joins_the_reference(patch):
    grow = reference._Reference.grow

    def grow_from_every_intake(self, checks):
        self._founding += [check.eyes for check in checks if check.purpose == "intake" and check.told and check.eyes]
        return grow(self, checks)

    patch.setattr(reference._Reference, "grow", grow_from_every_intake)


def two_blind_intakes_are_no_finding(patch):
    patch.setattr(reference, "_founders_differ", lambda *_: False)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [a_failed_intake_joins_the_reference, two_blind_intakes_are_no_finding])
def test_the_machine_catches_a_fix_that_is_taken_out(fault, monkeypatch):
    fault(monkeypatch)
    with pytest.raises(AssertionError, match=r"person \d passed under"):
        play(5000)
