"""The bodies that a kit knows of, its own and other kits'. Held in memory only, so a stolen card shows none."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from edgeiris.errors import FormatError
from edgeiris.iris.bodies import Eyes, Side
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.index import Candidate, Index
from edgeiris.iris.template import Template
from edgeiris.records.events import Alert, Capture, Correction, Erasure, Purpose, Void
from edgeiris.sync.messages import Share

log = logging.getLogger(__name__)
SEARCH_DEPTH = 20


class Sighting(NamedTuple):
    """One capture."""

    author: str
    body: str
    side: Side | None
    visit: str
    purpose: Purpose


class KnownCases:
    """Built by applying records in any order, except that a correction follows its capture."""

    def __init__(self, calibration: Calibration, shares: Iterable[Share] = ()) -> None:
        self.calibration = calibration
        self._index = Index(calibration=calibration)
        self._sightings: dict[str, Sighting] = {}
        self._by_body: dict[str, list[str]] = defaultdict(list)
        self._voided: set[tuple[str, str]] = set()
        self._alerts: dict[str, Alert] = {}
        for share in shares:
            self.apply(share)

    def __len__(self) -> int:
        return len(self._index)

    def apply(self, share: Share) -> None:
        """Take account of a record."""
        match event := share.event:
            case Capture() if share.record not in self._sightings and (share.author, share.record) not in self._voided:
                self._sightings[share.record] = Sighting(
                    share.author, event.body, event.side, event.visit, event.purpose
                )
                self._by_body[event.body].append(share.record)
                self._add(share.record, event.template)
            case Correction() if share.about in self._sightings:
                self._index.forget(share.about)
                self._add(share.about, event.template)
            case Void():
                self._voided.update((share.author, record) for record in event.records)
                self._drop(
                    r for r in event.records if r in self._sightings and self._sightings[r].author == share.author
                )
            case Erasure():
                self._drop(event.records)
            case Alert():
                self._alerts[share.record] = event

    def search(self, template: Template) -> list[tuple[str, Candidate]]:
        """The bodies whose iris this may be, each with its closest capture."""
        bodies: dict[str, Candidate] = {}
        for candidate in self._index.search(template, SEARCH_DEPTH):
            if candidate.verdict == "consistent":
                bodies.setdefault(self._sightings[candidate.key].body, candidate)
        return list(bodies.items())

    def intakes(self, body: str) -> dict[str, Eyes]:
        """What a body is checked against, by visit. A failed check must not become the reference for the next."""
        visits: dict[str, list[tuple[Side | None, Template]]] = defaultdict(list)
        for record in self.intake_records(body):
            sighting, templates = self._sightings[record], self._index.templates(record)
            visits[sighting.visit] += [(sighting.side, t) for t in templates if t.encoder == self.calibration.encoder]
        return dict(visits)

    def intake_records(self, body: str) -> list[str]:
        """The ids of the captures that a body was taken in with."""
        return [record for record in self._by_body.get(body, ()) if self._sightings[record].purpose == "intake"]

    def alerts(self, body: str) -> list[Alert]:
        """What has been found about a number, here or elsewhere."""
        return list(dict.fromkeys(alert for alert in self._alerts.values() if body in (alert.body, alert.other)))

    def _add(self, record: str, template: bytes | None) -> None:
        try:
            if template:
                self._index.add(record, Template.from_bytes(template))
        except FormatError as error:
            log.error("record %s cannot be searched: %s", record, error)

    def _drop(self, records: Iterable[str]) -> None:
        for record in records:
            self._alerts.pop(record, None)
            if sighting := self._sightings.pop(record, None):
                self._index.forget(record)
                self._by_body[sighting.body].remove(record)
