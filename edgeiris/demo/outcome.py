"""Scoring the demo from what the gallery holds."""

from collections import defaultdict
from dataclasses import dataclass

from edgeiris.codec import decompress
from edgeiris.demo.exercise import Exercise
from edgeiris.demo.story import Story
from edgeiris.gallery.casework.pictures import compressed_copy
from edgeiris.gallery.casework.tables import candidates
from edgeiris.images import decode_image
from edgeiris.kit.status import status
from edgeiris.records.events import Capture, Match
from edgeiris.records.schema import records


@dataclass(frozen=True)
class Recheck:
    """A capture at the second kit, and the earlier captures that it is `consistent` with."""

    record: str
    body: str
    side: str | None
    seen_before: bool
    found: bool
    false_matches: int
    closest_record: str | None
    closest_body: str | None
    distance: float | None
    flagged_on_kit: bool


@dataclass(frozen=True)
class Outcome:
    """`demo --json`."""

    captured: int
    stored_at_gallery: int  # With the original, and a compressed copy that decodes to its size.
    without_iris: int
    rechecks: int
    rechecks_found: int
    rechecks_flagged_on_kit: int
    false_matches: int
    max_bpp: float
    template_bytes: int
    compressed_bytes: int
    original_bytes: int
    bytes_sent: int
    results: list[Recheck]


def score(story: Story, exercise: Exercise) -> Outcome:
    """Two captures are of one eye if they have the same owner and side."""
    kits = exercise.site, exercise.mortuary
    with exercise.store.reading() as ledger:
        found = ledger.select(records.c.kind == "capture", records.c.quarantine.is_(None))
        in_order = sorted(found, key=lambda record: (record.header.author == "mortuary", record.header.sequence))
        captures = {record.id: record.event for record in in_order if isinstance(record.event, Capture)}
        files = [(ledger.attachment(record) or b"", compressed_copy(ledger, record) or b"") for record in captures]
        matches = candidates.select().where(candidates.c.verdict == "consistent").order_by(candidates.c.distance)
        consistent = ledger.db.execute(matches).all()
        on_kit = [record.event for record in ledger.select(records.c.kind == "match", records.c.author == "mortuary")]
        flagged = {m.body for m in on_kit if isinstance(m, Match) and story.truth[m.other] == story.truth[m.body]}

    order = {record: n for n, record in enumerate(captures)}
    eye = {record: (story.truth[capture.body], capture.side) for record, capture in captures.items()}
    first = {eye[record]: record for record in reversed(captures)}
    earlier = defaultdict(list)
    for row in consistent:
        older, newer = sorted((row.probe, row.candidate), key=order.__getitem__)
        earlier[newer].append((older, row.distance))

    results, recheck_tags = [], {scene.body for scene in story.rechecks}
    for record, capture in captures.items():
        right = [(older, distance) for older, distance in earlier[record] if eye[older] == eye[record]]
        if capture.body in recheck_tags or earlier[record]:
            # The intake is what a person would want to be shown.
            closest, distance = min(earlier[record], key=lambda pair: order[pair[0]], default=(None, None))
            seen, wrong = first[eye[record]] != record, len(earlier[record]) - len(right)
            body = captures[closest].body if closest else None
            results.append(
                Recheck(
                    record,
                    capture.body,
                    capture.side,
                    seen,
                    bool(right),
                    wrong,
                    closest,
                    body,
                    distance,
                    capture.body in flagged,
                )
            )

    rates = [
        8 * len(copy) / pixels.size
        for original, copy in files
        if original and copy and (pixels := decompress(copy)).shape == decode_image(original).shape
    ]
    return Outcome(
        captured=sum(status(kit.store).captures for kit in kits),
        stored_at_gallery=len(rates),
        without_iris=sum(capture.template is None for capture in captures.values()),
        rechecks=sum(result.seen_before for result in results),
        rechecks_found=sum(result.found for result in results),
        rechecks_flagged_on_kit=sum(result.seen_before and result.flagged_on_kit for result in results),
        false_matches=sum(result.false_matches for result in results),
        max_bpp=max(rates, default=0.0),
        template_bytes=sum(len(capture.template or b"") for capture in captures.values()),
        compressed_bytes=sum(len(copy) for _, copy in files),
        original_bytes=sum(len(original) for original, _ in files),
        bytes_sent=sum(kit.uplink.link.bytes_sent for kit in kits),
        results=results,
    )
