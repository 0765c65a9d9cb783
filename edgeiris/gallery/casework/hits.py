"""From what searches found to candidates and records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa

from edgeiris.cases.searches import Hit, near_hits, unrecorded
from edgeiris.gallery.casework import deriving
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.tables import candidates, eyes, numbers
from edgeiris.iris.index import Candidate
from edgeiris.iris.template import Template
from edgeiris.records.database import insert_new
from edgeiris.records.events import Match, SecondLook
from edgeiris.records.store import Ledger

Found = Mapping[str, Sequence[Candidate]]  # By the capture that was searched for.
_KEYS: sa.BindParameter[list[str]] = sa.bindparam("keys", expanding=True)
_UNDER = sa.select(eyes.c.capture).where(eyes.c.key.in_(_KEYS))
_NEAR_MISSES = sa.union(
    *(
        sa.select(candidates.c.probe, candidates.c.candidate, candidates.c.comparisons).where(
            candidates.c.near_miss, side.in_(_UNDER)
        )
        for side in (candidates.c.probe, candidates.c.candidate)
    )
)
_UNPLACED = sa.select(numbers.c.key).where(numbers.c.key.in_(_KEYS), numbers.c.unplaced > 0)
_EYES = eyes.select().where(eyes.c.capture.in_(sa.bindparam("ids", expanding=True)), eyes.c.source.is_not(None))


@dataclass(frozen=True)
class Weighed:
    """Ready to be kept. Weighing may decode images, so it is done before the write lock is taken."""

    found: Found
    news: list[SecondLook | Match]
    keys: dict[str, str]  # Where the captures in question were filed.


def weigh(cases: Cases, found: Found) -> Weighed:
    """With the near misses of the same people's other eyes, which may now add up."""
    db, own = cases.ledger.db, cases.keys_of(found)
    asked = {"keys": list(set(own.values()) - {""})}
    hits = [hit for probe, some in found.items() for hit in near_hits(probe, some)]
    hits += map(Hit._make, db.execute(_NEAR_MISSES, asked))
    keys = cases.keys_of({capture for hit in hits for capture in hit[:2]})
    doubted = set(db.scalars(_UNPLACED, asked))
    book = cases.book({*keys.values(), *doubted} - {""})

    @cache
    def with_image(capture: str) -> Template | None:
        return StoredCapture.in_book(cases.ledger, book, capture).with_image

    searched = [capture for capture, key in own.items() if key in doubted]
    return Weighed(found, unrecorded(book, searched, hits, lambda eye: with_image(eye.capture)), keys | own)


def keep(cases: Cases, weighed: Weighed) -> int:
    """Store the candidates and sign the news. Returns how many new matches there are."""
    ledger, found = cases.ledger, weighed.found
    now = cases.keys_of({*weighed.keys, *(hit.key for some in found.values() for hit in some)})
    rows = [
        {
            "probe": probe,
            "candidate": hit.key,
            "verdict": hit.verdict,
            "near_miss": hit.is_near and hit.verdict != "consistent",
            "distance": hit.distance,
            "comparisons": hit.comparisons,
        }
        for probe, some in found.items()
        for hit in some
        if now.get(probe) and now.get(hit.key)
    ]
    insert_new(ledger.db, candidates, rows)
    deriving.note_change(ledger)
    if any(key and not now.get(capture) for capture, key in weighed.keys.items()):  # Erased meanwhile.
        return keep(cases, weigh(cases, found))
    if weighed.news:
        deriving.enter(cases, [ledger.write(event) for event in weighed.news])
    return sum(isinstance(event, Match) for event in weighed.news)


def note_images(ledger: Ledger, captures: Sequence[str]) -> None:
    """These originals have arrived. Where anything is in doubt, the matcher takes the second look from them."""
    for row in ledger.db.execute(_EYES, {"ids": captures}).all() if captures else ():
        asked = {"keys": [row.key]}
        if ledger.db.execute(_NEAR_MISSES, asked).first() or ledger.db.execute(_UNPLACED, asked).first():
            deriving.take_turn(ledger)
            if ledger.db.execute(eyes.delete().where(eyes.c.serial == row.serial)).rowcount:
                again = {name: value for name, value in row._asdict().items() if name != "serial"}
                ledger.db.execute(eyes.insert(), again | {"unsearched": True})
