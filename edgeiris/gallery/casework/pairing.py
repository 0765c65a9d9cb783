"""Two captures side by side, and the pictures that help to judge them."""

from dataclasses import dataclass

import cv2
import numpy as np
import sqlalchemy as sa

from edgeiris.arrays import Image
from edgeiris.cases.visits import compared
from edgeiris.errors import UnknownRecordError
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.case_file import CaptureCard, Line
from edgeiris.gallery.casework.examining import opinions
from edgeiris.gallery.casework.tables import candidates, eyes
from edgeiris.iris.contour import Contour, even_angles
from edgeiris.iris.sampling import Pyramid, grid
from edgeiris.iris.template import COLUMNS
from edgeiris.iris.unwrap import rubber_sheet
from edgeiris.iris.verdicts import Result
from edgeiris.records.database import count

STRIP_SHAPE = (128, 1024)
HANDLES = 8
# Blue and orange, which colour-blind examiners can tell apart. In BGR.
AGREE, DIFFER, UNSHARED = np.array([178, 114, 0]), np.array([0, 159, 230]), np.array([225, 225, 225])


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
    opinions: list[Line]
    decisions: list[Line]
    conclusion: str | None  # The latest, which a review on this page answers.


def pairing(a: StoredCapture, b: StoredCapture) -> Pairing:
    """All that the page shows."""
    said = opinions(a, b)
    lines = [(Line.of(a.ledger.get(g.fact.record), outdated=g.outdated), g.opinion.stage == "decision") for g in said]
    return Pairing(
        CaptureCard.of(a),
        CaptureCard.of(b),
        (Geometry.of(a), Geometry.of(b)),
        result_of(a, b),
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
    return compared(a.template, b.template, a.book.calibration, max(searched, 1))


def strip(stored: StoredCapture, turn_degrees: float) -> Image:
    """The iris laid flat and turned back by an angle, with its contrast stretched and what is hidden darkened."""
    if not (stored.picture and (found := stored.segmentation)):
        raise UnknownRecordError("there is no iris to unwrap")
    points = rubber_sheet(found, even_angles(STRIP_SHAPE[1]) + np.radians(turn_degrees), STRIP_SHAPE[0])
    grey, visible = (
        Pyramid(stored.picture.pixels).sample(points, found.iris.radius / 200),
        found.visible_at(points) > 0.5,
    )
    low, middle, high = np.percentile(grey[visible] if visible.any() else grey, [16, 50, 84])  # Blind to glints.
    return (np.clip(0.5 + (grey - middle) / (3 * (high - low) + 1), 0, 1) * np.where(visible, 255, 70)).astype(np.uint8)


def agreement(a: StoredCapture, b: StoredCapture, result: Result) -> Image:
    """Where the two codes agree, laid out as the strips are."""
    assert a.template
    assert b.template
    turn = round(result.rotation_degrees * COLUMNS / 360)
    (code, mask), (other_code, other_mask) = a.template.planes, np.roll(b.template.planes, -turn, axis=2)
    shared = (mask & other_mask).reshape(4, -1, COLUMNS)  # Four wavelets to each ring.
    same = ((code == other_code).reshape(shared.shape) & shared).sum(axis=0) / np.maximum(shared.sum(axis=0), 1)
    colours = np.where(shared.any(axis=0)[..., None], DIFFER + same[..., None] * (AGREE - DIFFER), UNSHARED)
    return np.asarray(
        cv2.resize(colours.astype(np.uint8), STRIP_SHAPE[::-1], interpolation=cv2.INTER_NEAREST), np.uint8
    )


def hidden_layer(stored: StoredCapture) -> Image:
    """What is masked out between the outlines, as red on clear, to paint over."""
    shape, found = stored.original.shape, stored.segmentation
    layer = np.zeros((*shape, 4), np.uint8)
    if found:
        place = grid(shape)
        layer[~found.mask & (found.pupil.distance(place) > 2) & (found.iris.distance(place) < -2)] = 0, 0, 255, 255
    return layer
