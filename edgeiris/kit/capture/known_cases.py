"""The way to the cases that a kit knows of, its own and other kits'. In memory only, so a stolen card shows none."""

import logging
from collections.abc import Collection, Iterable
from itertools import chain

from edgeiris.cases.case import Case
from edgeiris.cases.casebook import Casebook
from edgeiris.cases.facts import Fact, gather
from edgeiris.cases.numbers import key_of, likeness_of, suggestion
from edgeiris.cases.searches import Hit, near_hits
from edgeiris.errors import FormatError, UnknownRecordError
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.index import Index
from edgeiris.iris.template import Template
from edgeiris.kit.uplink import feed
from edgeiris.records.events import Capture, Correction, HoursCorrection, Void, Withdrawal
from edgeiris.records.schema import records
from edgeiris.records.store import Store

log = logging.getLogger(__name__)


class KnownCases:
    """An index of the templates, and which records name each number. The records themselves stay on the disk."""

    def __init__(self, store: Store, calibration: Calibration) -> None:
        self.calibration, self._store = calibration, store
        self._index = Index(calibration=calibration)
        self._naming: dict[str, list[str]] = {}  # By likeness, which also finds the near misses.
        self._altered: set[str] = set()  # The keys under which a template is not simply its capture's.
        with store.reading() as ledger:
            own = ledger.select(records.c.about.is_(None), records.c.content.is_not(None))
            self.learn(chain(map(Fact.of, own), feed.kept(ledger)))

    def __len__(self) -> int:
        return len(self._index)

    def learn(self, facts: Iterable[Fact]) -> None:
        """Take account of facts that are new on the disk."""
        touched = set()
        for fact in facts:
            for likeness in set(map(likeness_of, keys := fact.keys)):
                self._naming.setdefault(likeness, []).append(fact.record)
            touched |= keys
            if isinstance(fact.event, Void | Correction | HoursCorrection | Withdrawal):
                self._altered |= keys
            elif isinstance(fact.event, Capture) and fact.event.template:
                self._add(fact.record, fact.event.template)
        for key in touched & self._altered:
            for capture, (_, eye) in self.book(key).captures.items():
                if self._index.templates(capture) != [eye.searched]:
                    self._index.forget(capture)
                    if eye.searched:
                        self._index.add(capture, eye.searched)

    def book(self, *numbers: str) -> Casebook:
        """With all that bears on some numbers."""
        return Casebook(gather(map(key_of, numbers), self._facts_naming), self.calibration)

    def case_in(self, book: Casebook, number: str) -> Case:
        """A case, or a refusal."""
        if case := book.case(number):
            return case
        raise UnknownRecordError(f"{number!r} is not on this kit{suggestion(self.near_misses(number))}")

    def near_misses(self, number: str) -> list[str]:
        """The numbers of the bodies that look like this one, but are not it."""
        likeness = likeness_of(number)
        keys = {key for fact in self._facts(self._naming.get(likeness, ())) for key in fact.keys} - {key_of(number)}
        alike = [key for key in sorted(keys) if likeness_of(key) == likeness]
        book = self.book(*alike)
        return list(dict.fromkeys(case.number for case in map(book.case, alike) if case and case.live))

    def search(self, capture: str, template: Template) -> list[Hit]:
        """The captures that are `consistent` with one, or nearly."""
        return near_hits(capture, self._index.closest(template)) if template.encoder == self.calibration.encoder else []

    def numbers_of(self, captures: Collection[str]) -> set[str]:
        """That these were made under."""
        return {key for fact in self._facts(captures) for key in fact.keys}

    def _facts_naming(self, keys: Collection[str]) -> list[Fact]:
        ids = {record for key in keys for record in self._naming.get(likeness_of(key), ())}
        return [fact for fact in self._facts(ids) if not fact.keys.isdisjoint(keys)]

    def _facts(self, record_ids: Collection[str]) -> list[Fact]:
        if not record_ids:
            return []
        with self._store.reading() as ledger:
            own = list(map(Fact.of, ledger.many(record_ids)))
            return own if len(own) == len(record_ids) else [*own, *feed.kept(ledger, record_ids)]

    def _add(self, record: str, template: bytes) -> None:
        try:
            self._index.add(record, Template.from_bytes(template))
        except FormatError as error:
            log.error("record %s cannot be searched: %s", record, error)
