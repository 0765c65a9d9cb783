"""A capture as it now stands: its case, its picture, its latest template, and the outlines behind that."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from edgeiris.arrays import Image
from edgeiris.cases.case import Filed
from edgeiris.cases.casebook import Casebook
from edgeiris.cases.facts import Fact
from edgeiris.cases.visits import Eye
from edgeiris.errors import InvalidValueError, NoIrisError, UnknownRecordError
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.pictures import Picture, best_picture
from edgeiris.images import decode_image
from edgeiris.iris.enrolment import enroll, with_image
from edgeiris.iris.segmentation import Segmentation, segment
from edgeiris.iris.template import Template
from edgeiris.records.events import IMPORTED_RECONSTRUCTION, Capture, Correction
from edgeiris.records.record import Record
from edgeiris.records.schema import records
from edgeiris.records.store import Ledger


@dataclass(frozen=True)
class StoredCapture:
    """Good for as long as its ledger's transaction is open."""

    ledger: Ledger
    record: Record
    capture: Capture
    book: Casebook

    @classmethod
    def of(cls, cases: Cases, record_id: str) -> "StoredCapture":
        """The capture with this id, or the one that a correction with this id is about."""
        return cls.several(cases, record_id)[0]

    @classmethod
    def several(cls, cases: Cases, *record_ids: str) -> list["StoredCapture"]:
        """In one book."""
        found = [_capture(cases.ledger, record_id) for record_id in record_ids]
        book = cases.book(capture.body for _, capture in found).including(Fact.of(record) for record, _ in found)
        return [cls(cases.ledger, record, capture, book) for record, capture in found]

    @classmethod
    def in_book(cls, ledger: Ledger, book: Casebook, capture: str) -> "StoredCapture":
        """One that the book holds."""
        return cls(ledger, *_capture(ledger, capture), book)

    @property
    def filed(self) -> Filed:
        """Its visit and its case."""
        return self.book.filed[self.record.id]

    @property
    def eye(self) -> Eye:
        """With every mend and correction applied."""
        return self.book.captures[self.record.id][1]

    @property
    def template(self) -> Template | None:
        """None if no iris was found."""
        return self.eye.template

    @cached_property
    def corrections(self) -> list[Fact]:
        """Oldest first."""
        return [f for f in self.book.facts if f.about == self.record.id and isinstance(f.event, Correction)]

    @cached_property
    def picture(self) -> Picture | None:
        """None until an image has arrived."""
        return best_picture(self.ledger, self.record.id)

    @cached_property
    def is_reconstruction(self) -> bool:
        """Whether `picture`, if there is one, was made by the codec."""
        return self.capture.source == IMPORTED_RECONSTRUCTION or not self.ledger.has_attachment(self.record.id)

    @property
    def original(self) -> Image:
        """Refused until it has arrived."""
        if not (self.picture and self.picture.kind == "original"):
            raise InvalidValueError("a template is made only from the original; ask the kit for it first")
        return self.picture.pixels

    def enrol(self, found: Segmentation | None) -> bytes:
        """A new template from the original. Raises `NoIrisError`."""
        capture, hours = self.capture, self.capture.hours_since_death
        return enroll(
            self.original, spectrum=capture.spectrum, origin=capture.origin, hours_since_death=hours, segmentation=found
        ).to_bytes()

    @cached_property
    def with_image(self) -> Template | None:
        """Its template, ready for the second look. None until the original has arrived."""
        if self.template and self.ledger.has_attachment(self.record.id):
            with suppress(NoIrisError, InvalidValueError):
                return with_image(self.template, self.original, self.segmentation) if self.segmentation else None
        return None

    @cached_property
    def corrected(self) -> Segmentation | None:
        """The latest outlines that a person gave."""
        for fact in reversed(self.corrections):
            if isinstance(event := fact.event, Correction) and event.pupil and event.iris:
                return Segmentation.corrected(
                    event.pupil, event.iris, decode_image(self.ledger.attachment(fact.record) or b"")
                )
        return None

    @cached_property
    def segmentation(self) -> Segmentation | None:
        """A person's or, failing that, the segmenter's on the picture that is here."""
        with suppress(NoIrisError):
            return self.corrected or (segment(self.picture.pixels) if self.picture else None)
        return None


def _capture(ledger: Ledger, record_id: str) -> tuple[Record, Capture]:
    wanted = records.c.id == record_id.replace("\0", ""), records.c.quarantine.is_(None)
    match record := next(ledger.select(*wanted), None):
        case Record(event=Capture() as capture):
            return record, capture
        case Record(event=Correction()):
            return _capture(ledger, record.header.about or "")
    raise UnknownRecordError(f"there is no capture {record_id[:24]!r}")
