"""Whose eye each file shows: from a list, or from the names of files and folders."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from edgeiris.cases.visits import code_of
from edgeiris.codec.files import SUFFIX
from edgeiris.errors import InvalidValueError
from edgeiris.images import SUFFIXES, find_files
from edgeiris.interchange.files import ISO_SUFFIXES, NIST_SUFFIXES
from edgeiris.iris.bodies import Side
from edgeiris.iris.template import MAX_HOURS, Spectrum
from edgeiris.tables import FILE_NAMES, SIDE_WORDS, SPECTRUM_WORDS, DateOrder, Row, read_table

IMPORTABLE = SUFFIXES | ISO_SUFFIXES | NIST_SUFFIXES | {SUFFIX}
REQUIRED = {
    "file": FILE_NAMES,
    "reference": ("ref", "body", "body number", "case", "case number", "subject", "id", "number"),
}
OPTIONAL = {
    "eye": ("side",),
    "spectrum": ("light",),
    "name": ("full name", "person"),
    "date": ("captured", "capture date", "date taken"),
    "hours": ("hours since death", "pmi"),
}
_SIDE_ENDING = re.compile(r"(?:^|[ _-])(l|r|left|right)(?:[ _-]?\d{1,3})?$", re.IGNORECASE)


@dataclass(frozen=True)
class Item:
    """A file to import. What it leaves unknown is taken from the file itself, if that says."""

    path: Path
    body: str
    listed: bool = False  # A list's word on whose eye it is outranks the file's own; a file's name does not.
    side: Side | None = None
    spectrum: Spectrum | None = None
    hours_since_death: float | None = None
    name: str = ""
    captured: date | None = None


@dataclass(frozen=True)
class Plan:
    """What to import, and the reason for each file that will not be."""

    items: list[Item]
    left_out: dict[str, str]

    @property
    def visit(self) -> str:
        """The same when an interrupted import is run again, and another once the files have changed."""
        files = [item.path for item in self.items if item.path.exists()]
        return code_of(*(f"{path.name!a} {path.stat().st_mtime_ns}" for path in files))


def plan(source: Path, listing: Path | None, date_order: DateOrder | None = None) -> Plan:
    """A whole list is checked before anything is imported."""
    if not source.exists():
        raise InvalidValueError(f"there is no {source}")
    root, paths = (source, find_files(source)) if source.is_dir() else (source.parent, [source])
    if listing:
        itself = listing.resolve()
        paths = [path for path in paths if path.resolve() != itself]
        items = _listed(root, read_table(listing, REQUIRED, OPTIONAL), date_order)
    else:
        items = [_named(root, path) for path in paths if path == source or path.suffix.lower() in IMPORTABLE]
    if not items:
        raise InvalidValueError(f"{listing or source} names no image, ISO record or ANSI/NIST transaction")
    used, reason = {item.path for item in items}, "it is not in the list" if listing else "its ending is not an image's"
    return Plan(items, {str(path): reason for path in paths if path not in used})


def _named(root: Path, path: Path) -> Item:
    """0042/left/a.png, 0042/a_L.png, 0042_L/a.png and 0042_L.png are all the left eye of 0042."""
    *folders, stem = path.relative_to(root).with_suffix("").parts
    side = None
    for n, part in enumerate(parts := [*folders, stem]):
        if ending := _SIDE_ENDING.search(part):
            side, parts[n] = SIDE_WORDS[ending[1].lower()], part[: ending.start()]
    return Item(path, "/".join(filter(None, parts[:-1])) or parts[-1] or root.resolve().name, side=side)


def _listed(root: Path, rows: list[Row], date_order: DateOrder | None) -> list[Item]:
    items: dict[Path, Item] = {}
    for row in rows:
        path, hours = row.file("file", root), row.number("hours")
        if hours is not None and not 0 <= hours <= MAX_HOURS:
            row.refuse("hours", f"should be from 0 to {MAX_HOURS}")
        side, spectrum = row.choice("eye", SIDE_WORDS), row.choice("spectrum", SPECTRUM_WORDS)
        item = Item(
            path, row.required("reference"), True, side, spectrum, hours, row.text("name"), row.date("date", date_order)
        )
        if items.setdefault(path, item) != item:
            row.refuse("file", "is listed twice, with different details; keep one row")
    return list(items.values())
