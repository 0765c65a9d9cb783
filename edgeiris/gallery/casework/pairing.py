"""Two captures side by side, and the pictures that help to judge them."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from edgeiris.arrays import Image
from edgeiris.cases.irises import BothEyes
from edgeiris.gallery.casework.alignment import Aligned, Stretch
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.case_file import CaptureCard, Line
from edgeiris.gallery.casework.examining import opinions
from edgeiris.gallery.casework.tables import candidates, eyes
from edgeiris.iris.contour import Contour, even_angles
from edgeiris.iris.sampling import grid
from edgeiris.iris.verdicts import Result
from edgeiris.records.database import count

HANDLES = 8


@dataclass(frozen=True)
class Geometry:
    """In the image's pixels. Where no iris was found, two circles to start a correction from."""

    width: int
    height: int
    found: bool
    x: float
    y: float
    radius: float
    pupil: list[tuple[float, float]]
    iris: list[tuple[float, float]]

    @classmethod
    def of(cls, stored: StoredCapture) -> "Geometry | None":
        """None until an image has arrived."""
        if not stored.picture:
            return None
        (height, width), found = stored.picture.pixels.shape, stored.segmentation
        guess = Contour(complex(width, height) / 2, min(width, height) / 4)
        pupil, iris = (found.pupil, found.iris) if found else (Contour(guess.centre, guess.radius / 3), guess)
        outlines = ([(p.real, p.imag) for p in line.points(even_angles(HANDLES)).tolist()] for line in (pupil, iris))
        return cls(width, height, found is not None, iris.centre.real, iris.centre.imag, iris.radius, *outlines)


@dataclass(frozen=True)
class Pairing:
    """The page of one comparison, and its report."""

    a: CaptureCard
    b: CaptureCard
    geometry: tuple[Geometry | None, Geometry | None]
    result: Result | None  # None if either has no template from the encoder in force.
    both_eyes: BothEyes | None
    stretch: Stretch | None  # What the second look had to do.
    opinions: list[Line]
    decisions: list[Line]
    conclusion: str | None  # The latest, which a review on this page answers.


def pairing(a: StoredCapture, b: StoredCapture) -> Pairing:
    """All that the page shows."""
    said, result = opinions(a, b), result_of(a, b)
    lines = [
        (Line.of(a.ledger.get(g.fact.record), a.book, outdated=g.outdated), g.opinion.stage == "decision") for g in said
    ]
    return Pairing(
        CaptureCard.of(a),
        CaptureCard.of(b),
        (Geometry.of(a), Geometry.of(b)),
        result,
        both_eyes=a.book.by_both_eyes(a.record.id, b.record.id),
        stretch=Aligned.of(a, b).stretch if result else None,
        opinions=[line for line, decides in lines if not decides],
        decisions=[line for line, decides in lines if decides],
        conclusion=next((given.fact.record for given in reversed(said) if given.stage == "conclusion"), None),
    )


def result_of(a: StoredCapture, b: StoredCapture) -> Result | None:
    """Judged as one of as many comparisons as the search made, so opening a pair never flatters it."""
    ids, db = [a.record.id, b.record.id], a.ledger.db
    searched = 1 if a.filed.case is b.filed.case else a.book.search_size(*ids)
    if not searched:
        either = candidates.c.probe.in_(ids), candidates.c.candidate.in_(ids)
        searched = db.scalar(sa.select(sa.func.max(candidates.c.comparisons)).where(*either))
    searched = searched or count(db, eyes, eyes.c.origin == b.capture.origin)
    a.book.scorer.look_again(a.eye, b.eye, lambda eye: (a if eye is a.eye else b).with_image)
    return a.book.scorer.pair(a.eye, b.eye, max(searched, 1))


def hidden_layer(stored: StoredCapture) -> Image:
    """What is masked out between the outlines, as red on clear, to paint over."""
    shape, found = stored.original.shape, stored.segmentation
    layer = np.zeros((*shape, 4), np.uint8)
    if found:
        place = grid(shape)
        layer[~found.mask & (found.pupil.distance(place) > 2) & (found.iris.distance(place) < -2)] = 0, 0, 255, 255
    return layer
