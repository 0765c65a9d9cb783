"""How alike two eyes are: a first look at their codes as they stand, and a second that lets the iris stretch."""

from dataclasses import dataclass, replace

import numpy as np

from edgeiris.arrays import Array, Integers
from edgeiris.iris.matching import match, rotations
from edgeiris.iris.second_look import Probe
from edgeiris.iris.slant import Slant
from edgeiris.iris.template import COLUMNS, RINGS, ROWS, Kind, Template, pack_planes

DECISIVE_SCORE = 20  # A first look this good is far past the threshold of any search, and needs no second.
FIRST_SHARE = 0.2  # Of the first look, added to the second, so that an iris that needs no stretching counts for more.
# Gain and offset, by which strangers' high scores thin out as the first look's do. A code alone gets a little less.
FROM_IMAGE, FROM_CODE = (1.3, 0.0), (0.9, 3.8)
MIRROR_COST = MOVE_COST = 0.6  # In score. It gives such a try a tenth of the chances of a false match.
SECOND_IMAGE_COST = 0.18  # It halves the chances of each image.
_MOVES = (0, 1, -1)  # In rings. A pupil that changes much stretches the iris further than the second look reaches.
_MOVED_WORDS = np.array(
    [np.arange(2 * ROWS).reshape(-1, RINGS, 2)[:, (np.arange(RINGS) + m).clip(0, RINGS - 1)].ravel() for m in _MOVES]
)
_AS_SEEN = [Slant(size * np.exp(1j * np.pi * axis / 4)) for size in (0.13, 0.24) for axis in range(8)]
_WARPS = np.rint(
    [s.seen_angles(np.arange(COLUMNS) * 2 * np.pi / COLUMNS) * COLUMNS / 2 / np.pi for s in _AS_SEEN]
).astype(int)


@dataclass(frozen=True)
class Look:
    """The best that was found."""

    score: float
    turn: float  # Columns by which the second eye is turned clockwise from the first.
    mirrored: bool = False  # The second eye matches in a mirror, and the turn is of its mirror image.
    rings: int = 0  # How many rings further out the second eye shows the same texture.
    lens_logit: float | None = None  # Of the image that it was taken from.

    def from_the_other_side(self) -> "Look":
        """With the two eyes exchanged."""
        return replace(self, turn=self.turn if self.mirrored else -self.turn, rings=-self.rings)


def may_be_mirrored(a: Kind, b: Kind) -> bool:
    """Phones and copies flip pictures of the living, and nobody can tell from an eye."""
    return {a[0], b[0]} == {"living", "postmortem"} or ("living", "visible") in (a, b)


def look(a: Template, b: Template) -> Look:
    """From each eye that has its image, or else from the codes alone."""
    if not (a.unwrapped and b.unwrapped):
        return _plain_or_mirrored(a, b)
    best = best_of(_plain_or_mirrored(a, b), _plain_or_mirrored(b, a).from_the_other_side())
    return replace(best, score=best.score - SECOND_IMAGE_COST) if best.score < DECISIVE_SCORE else best


def best_of(*looks: Look) -> Look:
    """The closest, with the strongest sign of a lens in any of them."""
    lens_logit = max((found.lens_logit for found in looks if found.lens_logit is not None), default=None)
    return replace(max(looks, key=lambda found: found.score), lens_logit=lens_logit)


def _plain_or_mirrored(a: Template, b: Template) -> Look:
    best = one_way(a, b)
    if best.score < DECISIVE_SCORE and may_be_mirrored(a.kind, b.kind):
        flipped = in_the_mirror(a, b)
        best = max(best, replace(flipped, score=flipped.score - MIRROR_COST), key=lambda found: found.score)
    return best


def one_way(a: Template, b: Template) -> Look:
    """As they were captured, and from the first eye's image if both have one."""
    if b.unwrapped and not a.unwrapped:
        return one_way(b, a).from_the_other_side()
    lens_logit = a.unwrapped.lens_logit if a.unwrapped else None
    upright, *moved = (
        Look(found["score"].item(), found["turn"].item(), rings=rings, lens_logit=lens_logit)
        for rings, found in zip(_MOVES, match(rotations(a.words), _moved(b.words), np.arange(3)), strict=True)
    )
    if upright.score >= DECISIVE_SCORE:
        return upright
    firsts = [upright, *(first for first in moved if first.score > upright.score)]
    return max((_second_look(a, b, first) for first in firsts), key=lambda found: found.score)


def _second_look(a: Template, b: Template, first: Look) -> Look:
    score, turn = probe_of(a).score(_moved(b.words)[first.rings])
    gain, offset = FROM_IMAGE if a.unwrapped else FROM_CODE
    agreed = abs((turn - first.turn + COLUMNS / 2) % COLUMNS - COLUMNS / 2) < 2  # The first's turn is the finer.
    score = gain * (score + FIRST_SHARE * first.score) + offset - MOVE_COST * abs(first.rings)
    return replace(first, score=score, turn=first.turn if agreed else turn)


def _moved(words: Array) -> Array:
    """A code as it is, then with each ring taken from the next one out, and from the next one in."""
    return np.ascontiguousarray(words[:, _MOVED_WORDS].swapaxes(0, 1))


def as_matched(b: Template, found: Look) -> Array:
    """The second eye's words, mirrored and moved as a look found best."""
    words: Array = _moved(mirrored_words(b.words) if found.mirrored else b.words)[found.rings]
    return words


def in_the_mirror(a: Template, b: Template) -> Look:
    """Only a code is flipped, so whichever has an image keeps it."""
    if b.unwrapped and not a.unwrapped:
        return in_the_mirror(b, a).from_the_other_side()
    return replace(one_way(a, mirrored(b)), mirrored=True)


def first_look(a: Template, b: Template) -> Look:
    """The best rotation of the codes as they stand."""
    best = match(rotations(a.words), b.words[None].copy(), np.zeros(1, np.intp))[0]
    return Look(best["score"].item(), best["turn"].item())


def best_if_slanted(a: Template, b: Template) -> float:
    """The first look's best score, supposing that one code was made from a slanted eye that was not straightened."""
    warped = np.frombuffer(pack_planes(b.planes[..., _WARPS % COLUMNS].transpose(2, 0, 1, 3)), np.uint64)
    scores = match(rotations(a.words), warped.reshape(len(_WARPS), 2, -1).copy(), np.arange(len(_WARPS)))["score"]
    return float(scores.max())


def probe_of(template: Template) -> Probe:
    """Made once, when it is first needed."""
    if "probe" not in template.cache:
        strip = template.unwrapped
        template.cache["probe"] = Probe.from_strip(*strip.planes) if strip else Probe.from_code(template.planes)
    return template.cache["probe"]


def mirrored(template: Template) -> Template:
    """Nearly the template that a mirror image of the same capture would give."""
    return replace(template, bits=mirrored_words(template.words).tobytes())


def mirrored_words(words: Array) -> Array:
    """The columns reverse, and the halves change places, since each holds the other's wavelets mirrored."""
    rows = np.unpackbits(words.view(np.uint8), bitorder="little").reshape(2, 2, ROWS // 2, COLUMNS)
    return np.packbits(rows[:, ::-1, :, ::-1], axis=None, bitorder="little").view(np.uint64).reshape(words.shape)


def count_bits(a: Template, b: Template, found: Look) -> tuple[Integers, Integers]:
    """The shared bits and those that differ, as [rotation, ring]: at a look's rotation, then the four nearest."""
    turned, (code, mask) = rotations(a.words), as_matched(b, found)
    turns = (round(found.turn) + np.array([0, -1, 1, -2, 2])) % COLUMNS
    near = turned[turns % len(turned)]
    swap = turns >= len(turned)  # Half a turn on, each row's two words change places.
    near[swap] = near[swap][..., np.arange(near.shape[-1]) ^ 1]
    both = near[:, 1] & mask
    counts = np.bitwise_count([both, both & (near[:, 0] ^ code)]).reshape(2, len(turns), -1, RINGS, 2)
    shared, differing = counts.sum((2, 4), dtype=int)
    return shared, differing
