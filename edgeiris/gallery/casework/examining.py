"""What people do to cases. Each act is a new signed record; nothing is changed or merged."""

import numpy as np
import sqlalchemy as sa

from edgeiris.arrays import Mask
from edgeiris.errors import InvalidValueError
from edgeiris.gallery.casework.captures import StoredCapture, UnknownRecordError
from edgeiris.gallery.casework.cases import CaseId, in_case, records_where
from edgeiris.images import encode_png
from edgeiris.iris.contour import Contour
from edgeiris.iris.sampling import grid
from edgeiris.iris.segmentation import Segmentation
from edgeiris.records.database import count
from edgeiris.records.events import Alias, AnyEvent, Correction, Opinion, Request, Stage
from edgeiris.records.record import Context, Record, checked_label
from edgeiris.records.schema import backlog, entries, records
from edgeiris.records.store import Ledger, Rank

OUTCOMES: dict[Stage, tuple[str, ...]] = {
    "conclusion": ("same eye", "different eyes", "inconclusive"),
    "review": ("agrees", "disagrees"),
    "decision": ("identified", "excluded", "deferred"),
}
STAGE_KINDS = (*OUTCOMES, "deferral")  # As entries name them.
Points = list[tuple[float, float]]


def enter(
    ledger: Ledger,
    event: AnyEvent,
    user: str,
    about: str | None = None,
    attachment: bytes | None = None,
    rank: Rank = Rank.PERSON,
) -> Record:
    """Sign a record in a person's name, and pass it to the matcher."""
    kin = sa.select(records.c.id).where(sa.or_(records.c.id == about, records.c.about == about))
    # It must not overtake the record that it is about, or an earlier correction of that.
    if about and count(ledger.db, backlog, backlog.c.record.in_(kin)):
        rank = Rank.BULK
    record = ledger.write(event, Context(user), about=about, attachment=attachment)
    ledger.defer(record, rank)
    return record


def correct(stored: StoredCapture, pupil: Points, iris: Points, hidden: Mask, user: str) -> Record:
    """Enrol again from a person's outlines, less what they painted out."""
    pixels = stored.original
    if hidden.shape != pixels.shape:
        raise InvalidValueError(f"the mask is {hidden.shape[::-1]}, but the image is {pixels.shape[::-1]}")
    inner, outer, place = Contour.through(pupil), Contour.through(iris), grid(pixels.shape)
    found = Segmentation.corrected(inner, outer, ~hidden & (inner.distance(place) > 0) & (outer.distance(place) < 0))
    capture = stored.capture
    event = Correction(capture.body, capture.side, capture.visit, stored.enrol(found), pupil, iris)
    return enter(stored.ledger, event, user, stored.record.id, encode_png(found.mask.astype(np.uint8) * 255))


def is_requested(stored: StoredCapture) -> bool:
    """Whether the kit has been asked for the original."""
    return bool(count(stored.ledger.db, records, records.c.about == stored.record.id, records.c.kind == "request"))


def request_original(stored: StoredCapture, user: str) -> None:
    """Have the kit send it, however thin the link."""
    if not stored.ledger.has_attachment(stored.record.id) and not is_requested(stored):
        enter(stored.ledger, Request(), user, stored.record.id)


def add_alias(ledger: Ledger, body: str, alias: str, user: str) -> Record:
    """Note another number for a body."""
    if not count(ledger.db, entries, in_case(CaseId("postmortem", checked_label(body, "body number")))):
        raise UnknownRecordError(f"there is no body {body!r}")
    if checked_label(alias, "other number") == body:
        raise InvalidValueError("that is the body's own number")
    return enter(ledger, Alias(body, alias), user)


def opinions(ledger: Ledger, a: CaseId, b: CaseId) -> list[Record]:
    """All that has been said of two cases together, oldest first."""
    ways = (
        sa.and_(in_case(one), entries.c.other == other.body, entries.c.other_origin == other.origin)
        for one, other in ((a, b), (b, a))
    )
    return records_where(ledger, sa.or_(*ways), entries.c.kind.in_(STAGE_KINDS))


def give_opinion(a: StoredCapture, b: StoredCapture, stage: Stage, outcome: str, reasons: str, user: str) -> Record:
    """A review needs a conclusion by someone else. The board's decision stands apart from both."""
    if outcome not in OUTCOMES[stage]:
        raise InvalidValueError(f"a {stage} is one of: {', '.join(OUTCOMES[stage])}")
    if not reasons.strip():
        raise InvalidValueError("give the reasons")
    dead, other = (a, b) if a.capture.origin == "postmortem" else (b, a)
    if dead.capture.origin != "postmortem":
        raise InvalidValueError("the living are not compared with each other")
    about = None
    if stage == "review":
        said = [
            record
            for record in opinions(a.ledger, a.case, b.case)
            if getattr(record.event, "stage", None) == "conclusion"
        ]
        if not said:
            raise InvalidValueError("there is no conclusion to review yet")
        if said[-1].details and said[-1].details.operator == user:
            raise InvalidValueError("a conclusion must be reviewed by a second examiner")
        about = said[-1].id
    event = Opinion(
        dead.case.body, other.case.body, other.case.origin, stage, outcome, reasons, [dead.latest.id, other.latest.id]
    )
    return enter(a.ledger, event, user, about)
