"""A labelled set of images, and the score of every pair in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from edgeiris.arrays import Floats, Integers, Mask
from edgeiris.errors import ImageError, InvalidValueError, NoIrisError
from edgeiris.images import find_images, read_image
from edgeiris.iris.enrolment import enroll
from edgeiris.iris.looks import one_way
from edgeiris.iris.matching import match, rotations
from edgeiris.iris.template import Template
from edgeiris.parallel import in_parallel

MAX_IMAGES = 20_000  # Every pair's score is held in memory.
SHORTEST_LIST, SHORT_SHARE = 32, 0.05
FAILED = -np.inf
_SIDE_SUFFIX = re.compile(r"(?<=.)[ _/-](l|r|u|left|right)$|(?<=\d)[lr]$", re.IGNORECASE)


@dataclass(frozen=True)
class Sample:
    """One image of a known eye."""

    path: Path
    eye: str
    template: Template | None = None
    failure: str = ""

    @property
    def subject(self) -> str:
        """The eye's name less its side, so that 0042_L and 0042_R are one person."""
        return _SIDE_SUFFIX.sub("", self.eye)

    def enrolled(self) -> "Sample":
        """With its template, or with the reason that it has none."""
        try:
            return Sample(self.path, self.eye, enroll(read_image(self.path)))
        except (ImageError, NoIrisError) as error:
            return Sample(self.path, self.eye, failure=str(error))


def find_samples(folder: Path) -> list[Sample]:
    """The images under a folder, which has a subfolder for each eye."""
    paths = find_images(folder)
    if loose := [path for path in paths if path.parent == folder]:
        raise InvalidValueError(f"{loose[0]} is in no eye's folder; {folder} needs a folder for each eye")
    if not 0 < len(paths) <= MAX_IMAGES:
        raise InvalidValueError(
            f"{folder} holds {len(paths)} images; it needs from 1 to {MAX_IMAGES}, in a folder for each eye"
        )
    return [Sample(path, path.parent.relative_to(folder).as_posix()) for path in paths]


def numbered(names: Sequence[str]) -> Integers:
    """The same small number for the same name."""
    return np.unique(names, return_inverse=True)[1].astype(np.int32)


@dataclass(frozen=True)
class Scores:
    """Higher is closer. A pair with an image that failed to enrol scores FAILED, so it counts as a miss."""

    samples: Sequence[Sample]
    matrix: Floats

    @cached_property
    def same_eye(self) -> Mask:
        """For each pair, both ways round."""
        eyes = numbered([sample.eye for sample in self.samples])
        same: Mask = eyes[:, None] == eyes
        return same

    @cached_property
    def pairs(self) -> Mask:
        """Each pair once."""
        return np.tri(len(self.samples), k=-1, dtype=bool)

    @property
    def genuine(self) -> Floats:
        """Same-eye scores."""
        return self.matrix[self.pairs & self.same_eye]

    @property
    def impostor(self) -> Floats:
        """Different-eye scores. Failed pairs are left out, since they would flatter the false match rate."""
        return self.matrix[self.pairs & ~self.same_eye & (self.matrix > FAILED)]


def all_pairs(samples: Sequence[Sample], short_share: float = SHORT_SHARE) -> Scores:
    """Score every pair over the full circle. The closest of each image's pairs get the second look, as in a search."""
    matrix = np.full((len(samples), len(samples)), FAILED, np.float32)
    enrolled = np.flatnonzero([sample.template is not None for sample in samples])
    templates = [sample.template for sample in samples if sample.template]
    words = np.array([template.words for template in templates])

    def row(n: int) -> Floats:
        probe = replace(templates[n])  # A copy, so that what the second look works out is not kept for every image.
        scores: Floats = match(rotations(probe.words), words, np.arange(n))["score"].copy()
        for other in np.argsort(-scores)[: max(SHORTEST_LIST, round(short_share * n))]:
            scores[other] = one_way(probe, templates[other]).score
        return scores

    for n, scores in enumerate(in_parallel(row, range(len(enrolled)))):
        matrix[enrolled[n], enrolled[:n]] = matrix[enrolled[:n], enrolled[n]] = scores
    return Scores(samples, matrix)
