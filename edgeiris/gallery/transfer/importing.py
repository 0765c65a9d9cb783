"""Importing images as the gallery's own signed captures."""

import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from edgeiris.errors import EdgeIrisError, InvalidValueError, NoIrisError
from edgeiris.gallery.casework.cases import on_file
from edgeiris.gallery.casework.fingerprints import is_imported, note_if_imported
from edgeiris.gallery.transfer.import_plan import Item
from edgeiris.images import decode_image, read_file
from edgeiris.interchange.files import images_in
from edgeiris.iris.enrolment import enroll
from edgeiris.iris.template import Origin, Spectrum, check_circumstances
from edgeiris.parallel import batches, in_parallel
from edgeiris.records.database import lock
from edgeiris.records.events import IMPORTED_RECONSTRUCTION, MAX_TEXT, Capture
from edgeiris.records.keys import GALLERY
from edgeiris.records.record import Context, checked_label, digest
from edgeiris.records.store import Rank, Store

BATCH = 8  # Files to a commit, which is the most work that an interruption undoes.


@dataclass
class Imported:
    """`gallery import`."""

    imported: int = 0
    already_there: int = 0
    kept_for_correction: list[str] = field(default_factory=list)  # No iris was found in these.
    not_used: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # Files that were never meant to be imported.


@dataclass(frozen=True)
class _Ready:
    event: Capture | None  # None if it was there already.
    file: bytes = b""


@dataclass(frozen=True)
class Importer:
    """Importing the same image under the same reference twice is harmless, so a run can be repeated to resume it."""

    store: Store
    origin: Origin
    operator: str
    spectrum: Spectrum | None = None
    # What it files under one number is one visit. Under a body that is on file already, that is a check.
    visit: str = field(default_factory=lambda: secrets.token_hex(4))

    def run(
        self, items: Iterable[Item], report: Imported, progress: Callable[[int], object] = lambda _: None
    ) -> Imported:
        """Enrol on all cores, and commit in batches."""
        for batch in batches(in_parallel(self._attempt, items), BATCH):
            self._commit(batch, report)
            progress(len(batch))
        return report

    def add(self, item: Item, content: bytes) -> Imported:
        """Import one file that is at hand, or refuse it."""
        self._commit([(item, self._prepare(item, content))], report := Imported())
        return report

    def _attempt(self, item: Item) -> tuple[Item, list[_Ready] | str]:
        try:
            return item, self._prepare(item, read_file(item.path))
        except EdgeIrisError as error:
            return item, str(error)

    def _prepare(self, item: Item, content: bytes) -> list[_Ready]:
        ready = []
        for image in images_in(content, str(item.path)):
            if image.origin not in (None, self.origin):
                raise InvalidValueError(f"{item.path} says that it is {image.origin}, and this import is {self.origin}")
            if item.listed and item.side and image.side and item.side != image.side:
                raise InvalidValueError(
                    f"{item.path} says that it shows a {image.side} eye, and the list says {item.side}"
                )
            body = checked_label(item.body if item.listed else image.body or item.body, "reference")
            with self.store.reading() as ledger:
                if is_imported(ledger, self.origin, body, digest(image.file)):
                    ready.append(_Ready(None))
                    continue
            spectrum, template = item.spectrum or image.spectrum or self.spectrum, None
            hours = image.hours_since_death if item.hours_since_death is None else item.hours_since_death
            check_circumstances(spectrum, self.origin, hours)
            with suppress(NoIrisError):
                pixels = decode_image(image.file, str(item.path))
                template = enroll(pixels, spectrum=spectrum, origin=self.origin, hours_since_death=hours).to_bytes()
            taken = item.captured or (image.captured and image.captured.date())
            note = ", ".join(filter(None, [item.name, f"taken {taken}" if taken else "", f"from {item.path.name}"]))
            source = IMPORTED_RECONSTRUCTION if image.reconstruction else "import"
            capture = partial(
                Capture, body, image.side or item.side, self.visit, "intake", template, self.origin, spectrum, hours
            )
            text = note.encode(errors="replace").decode()[:MAX_TEXT]
            ready.append(_Ready(capture(source, image.lossy is not False, False, text), image.file))
        return ready

    def _commit(self, batch: list[tuple[Item, list[_Ready] | str]], report: Imported) -> None:
        with self.store.writing() as ledger:
            lock(ledger.db, GALLERY)
            for item, prepared in batch:
                if isinstance(prepared, str):
                    report.not_used[str(item.path)] = prepared
                    continue
                for ready in prepared:
                    if ready.event is None or is_imported(ledger, self.origin, ready.event.body, digest(ready.file)):
                        report.already_there += 1
                        continue
                    held = on_file(ledger, ready.event.body) if self.origin == "postmortem" else "nothing"
                    record = ledger.write(
                        replace(ready.event, on_file=held), Context(self.operator), attachment=ready.file
                    )
                    note_if_imported(ledger, record)
                    ledger.defer(record, Rank.BULK)
                    report.imported += 1
                    report.kept_for_correction += [] if ready.event.template else [str(item.path)]
