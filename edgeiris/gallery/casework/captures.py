"""A capture as it now stands: its picture, its latest template, and the outlines behind that."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from edgeiris.arrays import Image
from edgeiris.errors import FormatError, InvalidValueError, NoIrisError
from edgeiris.gallery.casework.cases import CaseId
from edgeiris.gallery.casework.pictures import Picture, best_picture
from edgeiris.images import decode_image
from edgeiris.iris.enrolment import enroll
from edgeiris.iris.segmentation import Segmentation, segment
from edgeiris.iris.template import Template
from edgeiris.records.events import IMPORTED_RECONSTRUCTION, Capture, Correction
from edgeiris.records.record import Record
from edgeiris.records.schema import records
from edgeiris.records.store import Ledger


class UnknownRecordError(InvalidValueError):
    """There is no such record or case, or it has been erased."""


@dataclass(frozen=True)
class StoredCapture:
    """Good for as long as its ledger's transaction is open."""

    ledger: Ledger
    record: Record
    capture: Capture

    @classmethod
    def of(cls, ledger: Ledger, record_id: str) -> "StoredCapture":
        """The capture with this id, or the one that a correction with this id is about."""
        wanted = records.c.id == record_id.replace("\0", ""), records.c.quarantine.is_(None)
        match record := next(ledger.select(*wanted), None):
            case Record(event=Capture() as capture):
                return cls(ledger, record, capture)
            case Record(event=Correction()):
                return cls.of(ledger, record.header.about or "")
        raise UnknownRecordError(f"there is no capture {record_id[:24]!r}")

    @property
    def case(self) -> CaseId:
        """Whose eye it is filed as."""
        return CaseId(self.capture.origin, self.capture.body)

    @cached_property
    def corrections(self) -> list[Record]:
        """Oldest first."""
        return list(self.ledger.select(records.c.about == self.record.id, records.c.kind == "correction"))

    @property
    def latest(self) -> Record:
        """The record that holds the template in force."""
        return (self.corrections or [self.record])[-1]

    @cached_property
    def template(self) -> Template | None:
        """None if no iris was found."""
        event = self.latest.event
        assert isinstance(event, Capture | Correction)
        with suppress(FormatError):
            return Template.from_bytes(event.template or b"")
        return None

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
    def corrected(self) -> Segmentation | None:
        """The latest outlines that a person gave."""
        for record in reversed(self.corrections):
            if isinstance(event := record.event, Correction) and event.pupil and event.iris:
                return Segmentation.corrected(
                    event.pupil, event.iris, decode_image(self.ledger.attachment(record.id) or b"")
                )
        return None

    @cached_property
    def segmentation(self) -> Segmentation | None:
        """A person's or, failing that, the segmenter's on the picture that is here."""
        with suppress(NoIrisError):
            return self.corrected or (segment(self.picture.pixels) if self.picture else None)
        return None
