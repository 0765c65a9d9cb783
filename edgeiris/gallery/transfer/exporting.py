"""Cases out, as standard files and a CSV list."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import sqlalchemy as sa

from edgeiris.errors import EdgeIrisError, InvalidValueError
from edgeiris.files import write_durably
from edgeiris.gallery.casework.captures import StoredCapture, UnknownRecordError
from edgeiris.gallery.casework.cases import CaseId, in_case, is_void, records_where
from edgeiris.images import encode_png
from edgeiris.interchange.eye_image import EyeImage
from edgeiris.interchange.files import encoded, retyped
from edgeiris.interchange.nist import Agencies
from edgeiris.iris.template import Origin
from edgeiris.records.keys import GALLERY
from edgeiris.records.schema import entries
from edgeiris.records.store import Ledger

Format = Literal["iso", "an2", "png", "csv"]
COLUMNS = (
    "reference",
    "collection",
    "eye",
    "spectrum",
    "hours",
    "date",
    "file",
    "picture",
    "lossy",
    "record",
    "original sha256",
)


@dataclass
class Exported:
    """`gallery export`."""

    files: int = 0
    lossy_reconstructions: int = 0  # Where the original has not arrived.
    not_exported: dict[str, str] = field(default_factory=dict)


def cases_in(ledger: Ledger, origin: Origin, bodies: Sequence[str]) -> list[CaseId]:
    """The named cases, or else the whole collection."""
    query = sa.select(entries.c.body).where(
        entries.c.kind == "capture", entries.c.origin == origin, entries.c.body.is_not(None)
    )
    known = sorted(ledger.db.scalars(query.where(entries.c.body.in_(bodies) if bodies else sa.true()).distinct()))
    if unknown := set(bodies) - set(known):
        raise UnknownRecordError(f"there is no {origin} case {min(unknown)!r}")
    return [CaseId(origin, body) for body in known]


def export(
    ledger: Ledger,
    cases: Sequence[CaseId],
    folder: Path,
    kind: Format,
    image_type: int,
    agencies: Agencies,
    progress: Callable[[], object],
) -> Exported:
    """A transaction for each case, or a file for each capture; and always captures.csv."""
    if folder.exists() and any(folder.iterdir()):
        raise InvalidValueError(f"{folder} is not empty; export to a new folder")
    report, listing = Exported(), io.StringIO()
    table = csv.writer(listing)
    table.writerow(COLUMNS)
    for case in cases:
        files: dict[str, list[EyeImage]] = {}
        captures = records_where(ledger, in_case(case), entries.c.kind == "capture")
        for stored in (StoredCapture.of(ledger, record.id) for record in captures if not is_void(ledger, record.id)):
            name, image = "", None
            try:
                image = None if kind == "csv" else _eye_image(stored, image_type)
            except EdgeIrisError as error:
                report.not_exported[stored.record.id] = str(error)
            if image:
                label = "" if kind == "an2" else f"_{image.side or 'eye'}{'_reconstruction' * image.reconstruction}"
                name = f"{_file_name(case.body)}{label}_{(captures[0] if kind == 'an2' else stored.record).id}.{kind}"
                files.setdefault(name, []).append(image)
                report.lossy_reconstructions += image.reconstruction
            table.writerow(map(_as_text, _row(stored, name, image)))
        for name, images in files.items():
            write_durably(folder / name, encoded(images, f".{kind}", agencies))
        report.files += len(files)
        progress()
    write_durably(folder / "captures.csv", listing.getvalue().encode("utf-8-sig"))
    return report


def _when(stored: StoredCapture) -> datetime | None:
    """An import's stamp says when it was imported, not when it was taken."""
    assert stored.record.details
    stamp = stored.record.details.stamp
    return None if stored.record.header.author == GALLERY else stamp.when


def _eye_image(stored: StoredCapture, image_type: int) -> EyeImage:
    if not (picture := stored.picture):
        raise InvalidValueError("no image has arrived yet")
    capture, remade = stored.capture, stored.is_reconstruction
    image = EyeImage(
        encode_png(picture.pixels),
        capture.side,
        capture.lossy or remade,
        _when(stored),
        capture.spectrum,
        body=capture.body,
        origin=capture.origin,
        hours_since_death=capture.hours_since_death,
        reconstruction=remade,
    )
    return retyped(image, image_type, stored.corrected)


def _row(stored: StoredCapture, name: str, image: EyeImage | None) -> tuple[object, ...]:
    capture, attached, when = stored.capture, stored.record.header.attachment, _when(stored)
    picture = image and ("reconstruction" if image.reconstruction else "original")
    lossy = "yes" if (image.lossy if image else capture.lossy) else "no"
    circumstances = capture.origin, capture.side, capture.spectrum, capture.hours_since_death, when and when.date()
    return capture.body, *circumstances, name, picture, lossy, stored.record.id, attached and attached.digest.hex()


def _file_name(body: str) -> str:
    """Safe on any system. The record's id follows it, so shortening cannot make two names alike."""
    name = quote(body, safe="").replace(".", "%2E")[:150]
    return "%2D" + name[1:] if name.startswith("-") else name


def _as_text(value: object) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = "" if value is None else str(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r", "'")) else text
