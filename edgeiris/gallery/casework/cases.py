"""The gallery's records, as the case model reads them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from edgeiris.cases.case import Case
from edgeiris.cases.casebook import Casebook
from edgeiris.cases.facts import Fact, gather
from edgeiris.cases.numbers import key_of, likeness_of, suggestion
from edgeiris.errors import UnknownRecordError
from edgeiris.gallery.casework.tables import eyes, mentions, numbers
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.template import Origin
from edgeiris.records.events import OnFile
from edgeiris.records.record import checked_label
from edgeiris.records.store import Ledger

_NAMING = sa.select(mentions.c.record).where(mentions.c.key.in_(sa.bindparam("keys", expanding=True)))
_KEYS = sa.select(eyes.c.capture, eyes.c.key).where(eyes.c.capture.in_(sa.bindparam("ids", expanding=True)))
_ON_FILE = sa.select(numbers.c.on_file).where(numbers.c.key == sa.bindparam("key"), numbers.c.origin == "postmortem")


@dataclass(frozen=True)
class Cases:
    """Good for as long as its ledger's transaction is open."""

    ledger: Ledger
    calibration: Calibration

    def book(self, numbers: Iterable[str], unentered: Sequence[Fact] = ()) -> Casebook:
        """With all that bears on some numbers, among the entered records and any others that are given."""

        def naming(keys: Collection[str]) -> Iterable[Fact]:
            entered = self.ledger.many(set(self.ledger.db.scalars(_NAMING, {"keys": list(keys)})))
            return [*map(Fact.of, entered), *(fact for fact in unentered if not fact.keys.isdisjoint(keys))]

        return Casebook(gather(map(key_of, numbers), naming), self.calibration)

    def open(self, number: str, origin: Origin = "postmortem", *others: str) -> tuple[Casebook, Case]:
        """A case, in a book that covers some other numbers too, or else a refusal."""
        book = self.book([checked_label(number, "number"), *others])
        if case := book.case(number, origin):
            return book, case
        raise self.no_such_case(number, origin)

    def no_such_case(self, number: str, origin: Origin) -> UnknownRecordError:
        """A refusal that names the near misses."""
        alike = numbers.c.likeness == likeness_of(number), numbers.c.origin == origin, numbers.c.live
        near = self.ledger.db.scalars(sa.select(numbers.c.body).where(*alike).distinct().order_by(numbers.c.body))
        return UnknownRecordError(f"there is no {origin} case {number!r}{suggestion(near.all())}")

    def keys_of(self, captures: Collection[str]) -> dict[str, str]:
        """Where some captures are filed."""
        return {row.capture: row.key for row in self.ledger.db.execute(_KEYS, {"ids": list(captures)})}


def on_file(ledger: Ledger, number: str) -> OnFile:
    """What a new visit to a body finds."""
    return ledger.db.scalar(_ON_FILE, {"key": key_of(number)}) or "nothing"
