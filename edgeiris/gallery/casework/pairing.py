"""Two captures side by side, and the pictures that help to judge them."""

from dataclasses import dataclass

import cv2
import numpy as np
import sqlalchemy as sa

from edgeiris.arrays import Image
from edgeiris.gallery.casework.captures import StoredCapture, UnknownRecordError
from edgeiris.gallery.casework.case_file import CaptureCard, Line
from edgeiris.gallery.casework.examining import opinions
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.contour import Contour, even_angles
from edgeiris.iris.sampling import Pyramid, grid
from edgeiris.iris.template import COLUMNS
from edgeiris.iris.unwrap import rubber_sheet
from edgeiris.iris.verdicts import Result, compare
from edgeiris.records.database import count
from edgeiris.records.schema import entries, matches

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


def pairing(a: StoredCapture, b: StoredCapture, calibration: Calibration) -> Pairing:
    """All that the page shows."""
    said = [(Line.of(record), getattr(record.event, "stage", None)) for record in opinions(a.ledger, a.case, b.case)]
    examiners, board = ([line for line, stage in said if (stage == "decision") == decided] for decided in (False, True))
    return Pairing(
        CaptureCard.of(a),
        CaptureCard.of(b),
        (Geometry.of(a), Geometry.of(b)),
        result_of(a, b, calibration),
        examiners,
        board,
    )


def result_of(a: StoredCapture, b: StoredCapture, calibration: Calibration) -> Result | None:
    """Judged as one of as many comparisons as the search made, so opening a pair never flatters it."""
    if not (a.template and b.template and a.template.encoder == b.template.encoder == calibration.encoder):
        return None
    ids, db = [a.latest.id, b.latest.id], a.ledger.db
    searched = db.scalar(sa.select(matches.c.comparisons).where(matches.c.probe.in_(ids), matches.c.candidate.in_(ids)))
    if not searched:
        searched = (
            1
            if a.case == b.case
            else count(db, entries, entries.c.kind == "capture", entries.c.origin == b.case.origin)
        )
    return compare(a.template, b.template, comparisons=max(searched, 1), calibration=calibration)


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
