"""Cases out, as standard files and a CSV list."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from edgeiris.cases.case import Case, Filed
from edgeiris.errors import EdgeIrisError, InvalidValueError
from edgeiris.files import write_durably
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.overview import all_cases
from edgeiris.images import encode_png
from edgeiris.interchange.eye_image import EyeImage
from edgeiris.interchange.files import encoded, retyped
from edgeiris.interchange.nist import Agencies
from edgeiris.iris.template import Origin
from edgeiris.records.events import MAX_LABEL
from edgeiris.records.keys import GALLERY

Format = Literal["iso", "an2", "png", "csv"]
Row = tuple[object, ...]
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
    unplaced_visits_left_out: dict[str, int] = field(default_factory=dict)  # By the number that they came under.


@dataclass(frozen=True)
class Wanted:
    """What to export, and how."""

    origin: Origin
    kind: Format
    image_type: int
    agencies: Agencies
    unplaced: bool = False  # The visits that are not known to show their number's body, and only those.


def numbers_to_export(cases: Cases, origin: Origin, named: Sequence[str]) -> list[str]:
    """Of the named cases, or else of the whole collection."""
    return sorted({cases.open(number, origin)[1].number for number in named}) or all_cases(cases.ledger, origin)


def export(
    cases: Cases, numbers: Sequence[str], folder: Path, wanted: Wanted, progress: Callable[[], object]
) -> Exported:
    """A transaction for each case, or a file for each capture; and always captures.csv."""
    if folder.exists() and any(folder.iterdir()):
        raise InvalidValueError(f"{folder} is not empty; export to a new folder")
    report, listing = Exported(), io.StringIO()
    table = csv.writer(listing)
    table.writerow(COLUMNS)
    for number in numbers:
        book, case = cases.open(number, wanted.origin)
        visits = [visit for visit in case.live if visit.is_the_body != wanted.unplaced]
        ids = [eye.capture for visit in visits for eye in visit.captures if not eye.void]
        captures = [StoredCapture.in_book(cases.ledger, book, capture) for capture in ids]
        rows = _write_files(captures, folder, wanted, report)
        if not wanted.unplaced:
            rows = rows or [_row_of_a_body_alone(case)]
            if left_out := len(case.live) - len(visits):
                report.unplaced_visits_left_out[case.number] = left_out
        table.writerows(map(_as_text, row) for row in rows)
        progress()
    write_durably(folder / "captures.csv", listing.getvalue().encode("utf-8-sig"))
    return report


def _write_files(captures: Sequence[StoredCapture], folder: Path, wanted: Wanted, report: Exported) -> list[Row]:
    files: dict[str, list[EyeImage]] = {}
    rows, first, kind = [], {stored.filed.party: stored for stored in reversed(captures)}, wanted.kind
    for stored in captures:
        name, image = "", None
        try:
            image = None if kind == "csv" else _eye_image(stored, wanted.image_type)
        except EdgeIrisError as error:
            report.not_exported[stored.record.id] = str(error)
        if image:
            label = "" if kind == "an2" else f"_{image.side or 'eye'}{'_reconstruction' * image.reconstruction}"
            record = (first[stored.filed.party] if kind == "an2" else stored).record
            name = f"{_file_name(_reference(stored.filed))}{label}_{record.id}.{kind}"
            files.setdefault(name, []).append(image)
            report.lossy_reconstructions += image.reconstruction
        rows.append(_row(stored, name, image))
    for name, images in files.items():
        write_durably(folder / name, encoded(images, f".{kind}", wanted.agencies))
    report.files += len(files)
    return rows


def _reference(filed: Filed) -> str:
    """Short enough to be imported again, and never the number alone unless it is that body."""
    return (
        filed.case.number if filed.visit.is_the_body else f"unplaced-{filed.visit.code}-{filed.case.number}"[:MAX_LABEL]
    )


def _row_of_a_body_alone(case: Case) -> Row:
    """So that a body with no eyes, or none that are known to be its own, is still in the list."""
    reasons = dict.fromkeys(reason for visit in case.live if visit.is_the_body for reason in visit.missing.values())
    why = ", ".join(reasons) or ("not captured" if any(v.is_the_body for v in case.live) else "no visit is placed")
    when = case.live[0].facts[0].when if case.live else None
    return (
        case.number,
        case.origin,
        None,
        None,
        case.hours_since_death,
        when and when.date(),
        "",
        f"none: {why}",
        *[""] * 3,
    )


def _when(stored: StoredCapture) -> datetime | None:
    """An import's stamp says when it was imported, not when it was taken."""
    return None if stored.record.header.author == GALLERY else stored.book.by_record[stored.record.id].when


def _eye_image(stored: StoredCapture, image_type: int) -> EyeImage:
    if not (picture := stored.picture):
        raise InvalidValueError("no image has arrived yet")
    capture, remade = stored.capture, stored.is_reconstruction
    image = EyeImage(
        encode_png(picture.pixels),
        stored.eye.side,
        capture.lossy or remade,
        _when(stored),
        capture.spectrum,
        body=_reference(stored.filed),
        origin=capture.origin,
        hours_since_death=stored.eye.hours_since_death,
        reconstruction=remade,
    )
    return retyped(image, image_type, stored.corrected)


def _row(stored: StoredCapture, name: str, image: EyeImage | None) -> Row:
    capture, attached, when = stored.capture, stored.record.header.attachment, _when(stored)
    picture = image and ("reconstruction" if image.reconstruction else "original")
    lossy = "yes" if (image.lossy if image else capture.lossy) else "no"
    circumstances = (
        capture.origin,
        stored.eye.side,
        capture.spectrum,
        stored.eye.hours_since_death,
        when and when.date(),
    )
    return (
        _reference(stored.filed),
        *circumstances,
        name,
        picture,
        lossy,
        stored.record.id,
        attached and attached.digest.hex(),
    )


def _file_name(body: str) -> str:
    """Safe on any system. The record's id follows it, so shortening cannot make two names alike."""
    name = quote(body, safe="").replace(".", "%2E")[:150]
    return "%2D" + name[1:] if name.startswith("-") else name


def _as_text(value: object) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = "" if value is None else str(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r", "'")) else text
