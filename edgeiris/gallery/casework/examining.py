"""What people do to cases. Each act is a new signed record; nothing is changed."""

import numpy as np
from msgspec.structs import replace

from edgeiris.arrays import Mask
from edgeiris.cases.case import Filed
from edgeiris.cases.mends import Mend, event_for, placing
from edgeiris.cases.opinions import Given, identifications
from edgeiris.errors import InvalidValueError
from edgeiris.gallery.casework import deriving
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.cases import Cases
from edgeiris.images import encode_png
from edgeiris.iris.contour import Contour
from edgeiris.iris.sampling import grid
from edgeiris.iris.segmentation import Segmentation
from edgeiris.records.database import count
from edgeiris.records.events import Alias, Correction, MendEvent, Opinion, Request, Stage
from edgeiris.records.record import Record
from edgeiris.records.schema import records

OUTCOMES: dict[Stage, tuple[str, ...]] = {
    "conclusion": ("same eye", "different eyes", "inconclusive"),
    "review": ("agrees", "disagrees"),
    "decision": ("identified", "excluded", "deferred"),
}
Points = list[tuple[float, float]]


def mend(cases: Cases, wanted: Mend, user: str) -> Record:
    """Sign a mend. It reaches each kit at its next contact."""
    deriving.take_turn(cases.ledger)
    book, case = cases.open(wanted.body, "postmortem", *wanted.numbers)
    return deriving.sign(cases, event_for(wanted, book, case, user), user)


def correct(cases: Cases, stored: StoredCapture, pupil: Points, iris: Points, hidden: Mask, user: str) -> Record:
    """Enrol again from a person's outlines, less what they painted out."""
    pixels = stored.original
    if hidden.shape != pixels.shape:
        raise InvalidValueError(f"the mask is {hidden.shape[::-1]}, but the image is {pixels.shape[::-1]}")
    inner, outer, place = Contour.through(pupil), Contour.through(iris), grid(pixels.shape)
    found = Segmentation.corrected(inner, outer, ~hidden & (inner.distance(place) > 0) & (outer.distance(place) < 0))
    event = Correction(stored.capture.body, stored.eye.side, stored.capture.visit, stored.enrol(found), pupil, iris)
    return deriving.sign(cases, event, user, stored.record.id, encode_png(found.mask.astype(np.uint8) * 255))


def is_requested(stored: StoredCapture) -> bool:
    """Whether the kit has been asked for the original."""
    return bool(count(stored.ledger.db, records, records.c.about == stored.record.id, records.c.kind == "request"))


def request_original(cases: Cases, stored: StoredCapture, user: str) -> None:
    """Have the kit send it, however thin the link."""
    if not stored.ledger.has_attachment(stored.record.id) and not is_requested(stored):
        deriving.sign(cases, Request(), user, stored.record.id)


def opinions(a: StoredCapture, b: StoredCapture) -> list[Given]:
    """All that has been said of the two whose eyes these are, oldest first. They must be in one book."""
    return [given for given in a.book.opinions if given.parties == {a.filed.party, b.filed.party}]


def give_opinion(
    cases: Cases, pair: tuple[str, str], stage: Stage, outcome: str, reasons: str, user: str, answers: str | None = None
) -> Record:
    """A review answers a conclusion by someone else: by default the latest. The board's decision stands apart."""
    if outcome not in OUTCOMES[stage]:
        raise InvalidValueError(f"a {stage} is one of: {', '.join(OUTCOMES[stage])}")
    if not reasons.strip():
        raise InvalidValueError("give the reasons")
    deriving.take_turn(cases.ledger)
    dead, other = sorted(StoredCapture.several(cases, *pair), key=lambda stored: stored.capture.origin == "living")
    if dead.capture.origin != "postmortem":
        raise InvalidValueError("the living are not compared with each other")
    if dead.eye.void or other.eye.void:
        raise InvalidValueError("one of these captures has been voided, so nothing can rest on it")
    about = _conclusion(opinions(dead, other), answers, user) if stage == "review" else None
    if outcome == "identified" and other.capture.origin == "living":
        _check_one_to_one(dead, other)
    numbers, examined = (dead.filed.visit.number, other.filed.visit.number), [dead.eye.source, other.eye.source]
    event = Opinion(*numbers, other.capture.origin, stage, outcome, reasons, examined)
    if outcome == "identified" and other.capture.origin == "postmortem" and (joining := _as_one_body(dead, other)):
        deriving.sign(cases, joining, user)
        # That may have refiled a visit, which must not outdate the decision.
        now = StoredCapture.several(cases, dead.record.id, other.record.id)
        event = replace(event, body=now[0].filed.visit.number, other=now[1].filed.visit.number)
    return deriving.sign(cases, event, user, about)


def _conclusion(said: list[Given], answers: str | None, user: str) -> str:
    conclusions = [g.fact for g in said if g.stage == "conclusion" and answers in {None, g.fact.record}]
    if not conclusions:
        raise InvalidValueError(
            "there is no such conclusion to review" if answers else "there is no conclusion to review yet"
        )
    if conclusions[-1].operator == user:
        raise InvalidValueError("a conclusion must be reviewed by a second examiner")
    return conclusions[-1].record


def _check_one_to_one(dead: StoredCapture, living: StoredCapture) -> None:
    for given in identifications(dead.book.opinions):
        if len(given.parties & {dead.filed.party, living.filed.party}) == 1:
            raise InvalidValueError(
                f"{given.a.name} is identified as {given.b.name} already; decide that pair again first"
            )


def _as_one_body(a: StoredCapture, b: StoredCapture) -> MendEvent | None:
    """The mend that makes the records say what the board has found."""

    def firmness(filed: Filed) -> tuple[bool, bool]:
        return filed.visit.is_the_body, filed.visit.role == "intake"

    firm, loose = sorted((a.filed, b.filed), key=firmness, reverse=True)
    reason = "The board found them to be one body."
    if loose.visit.is_the_body:
        return Alias(firm.case.number, loose.case.number, reason) if firm.case is not loose.case else None
    if firm.visit is not loose.visit and (firm.visit.is_the_body or (firm.case is loose.case and firmness(loose)[1])):
        return placing(a.book, loose.visit, firm.case, reason)
    return None
