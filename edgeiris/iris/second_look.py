"""Comparing a probe with a stored code while letting the iris stretch.

The probe is a table of weights: how much it expects each of the code's bits, with its iris shifted in or out by each of
seven amounts. A path round the circle picks a shift and a rotation for each of the code's sectors, and changes them by
at most a step at a time. The score sums over all such paths, so a stranger gains little from having many to try.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgeiris.arrays import Array, Floats, Mask
from edgeiris.compiled import compiled, inlined, vectorised
from edgeiris.iris.matching import SLOW_WAVES
from edgeiris.iris.template import COLUMNS, ROWS
from edgeiris.runtime import run_model

SHIFTS = tuple(0.04 * step for step in range(-3, 4))  # Outwards, as a share of the ring's width.
SECTORS, TURNS = 16, 2 * COLUMNS  # Turns go by half columns, since the finest wavelets span under four.
WEIGHT_PRIOR = 10  # Keeps a handful of bits from scoring well.
GAIN = 3.0  # On a path's score. A higher one trusts the single best path more.
STEP_ODDS = 0.2  # Of each change of turn or shift, from one sector to the next.
SHIFT_SPREAD = 2.0  # In steps.
_UNIT, _VARIANCE_UNIT = 40, 16  # What stands for one in a table. A sector's 256 bits then fit 16 bits.
_PEAK_WIDTH = 4  # Columns on each side of the best rotation, which say nothing of a stranger's spread.
_FLOOR = np.float32(1e-20)
_HALFWAY = np.array([3, -25, 150, 150, -25, 3], np.float32) / 256  # Interpolates between two columns.


def shifted_depths(depths: Floats, shift: float | Floats) -> Floats:
    """From 0 at the pupil to 1 at the sclera. The pupil's edge is sharp, so it stays where it is."""
    return depths + shift * np.minimum(1, depths / 0.35)


@dataclass(frozen=True, eq=False)
class Alignment:
    """The best path. Each array has a value for each column of the stored code."""

    turns: Floats  # Columns by which the stored eye is turned clockwise from the probe, there.
    shifts: Floats
    agreement: Floats  # [row, column]: above 0 where a bit is as expected, and 0 where it was not compared.


@dataclass(frozen=True, eq=False)
class Probe:
    """One eye, ready to be laid over any number of stored codes."""

    table: Array  # [row, each shift and then the variance, column], with the columns reversed and written twice.

    @classmethod
    def from_strip(cls, grey: Floats, visibility: Floats) -> Self:
        """With all that its image shows."""
        outputs = run_model("probe.onnx", grey=grey[None, None], visibility=visibility[None, None])
        weights, factors = (output.reshape(-1, ROWS, COLUMNS) for output in outputs)
        return cls._from(weights, factors[len(SHIFTS) // 2])

    @classmethod
    def from_code(cls, planes: Mask) -> Self:
        """A template whose image is not at hand can be turned, but not shifted."""
        code, mask = planes
        return cls._from(((2 * code - np.float32(1)) * mask)[None], np.float32(1))

    @classmethod
    def _from(cls, weights: Floats, factors: Floats | np.float32) -> Self:
        unlit = weights - weights @ SLOW_WAVES @ SLOW_WAVES.T
        variance = factors * weights[len(weights) // 2, None] ** 2
        planes = np.rint(np.concatenate([_UNIT * unlit, _VARIANCE_UNIT * variance]).clip(-127, 127)).astype(np.int8)
        return cls(np.tile(planes.swapaxes(0, 1)[..., ::-1], 2))

    @property
    def shifts(self) -> int:
        """How many it can try."""
        return self.table.shape[1] - 1

    def score(self, words: Array) -> tuple[float, float]:
        """Against a stored [code and mask, word]: about a standard score, and the likeliest turn in columns."""
        total, turn = _over_all_paths(_evidence(_sector_sums(self.table, words)))
        return total / GAIN, turn / 2

    def align(self, words: Array) -> Alignment:
        """For showing to a person."""
        evidence, middle = GAIN * _evidence(_sector_sums(self.table, words)), self.shifts // 2
        evidence -= ((np.arange(self.shifts)[:, None] - middle) / SHIFT_SPREAD) ** 2 / 2
        steps = [(shift, turn) for shift in (0, -1, 1) for turn in (0, -1, 1)]
        costs = np.count_nonzero(steps, axis=1)[:, None, None] * np.log((1 - 2 * STEP_ODDS) / STEP_ODDS)
        best, came_by = evidence[0], []
        for sector in evidence[1:]:
            padded = np.pad(best, ((1, 1), (0, 0)), constant_values=-np.inf)
            arrivals = np.array([np.roll(padded, step, (0, 1))[1:-1] for step in steps]) - costs
            best = arrivals.max(axis=0) + sector
            came_by.append(arrivals.argmax(axis=0))
        path = [np.array(np.unravel_index(best.argmax(), best.shape))]
        for step in reversed(came_by):
            path.insert(0, path[0] - steps[step[path[0][0], path[0][1] % TURNS]])
        columns = np.arange(COLUMNS)
        shifts, turns = (
            np.interp((columns + 0.5) * SECTORS / COLUMNS - 0.5, range(SECTORS), p) for p in np.array(path).T
        )
        code, mask = np.unpackbits(words.view(np.uint8), bitorder="little").reshape(2, ROWS, COLUMNS)
        expected = self.table[:, np.rint(shifts).astype(int), np.rint(turns / 2 - columns - 1).astype(int) % COLUMNS]
        return Alignment(
            turns / 2, (shifts - middle) * (SHIFTS[1] - SHIFTS[0]), expected * (2.0 * code - 1) * mask / _UNIT
        )


@compiled
def _sector_sums(table: Array, words: Array) -> Array:
    """[sector, each shift and then the variance, rotation]."""
    shifts = table.shape[1] - 1
    sums = np.zeros((SECTORS, shifts + 1, COLUMNS), np.int16)
    for row in range(ROWS):
        for column in range(COLUMNS):
            word, bit = 2 * row + column // 64, np.uint64(1) << np.uint64(column % 64)
            if words[1, word] & bit:
                for plane in range(shifts + 1):
                    total, weights = sums[column * SECTORS // COLUMNS, plane], table[row, plane, COLUMNS - 1 - column :]
                    if plane == shifts or words[0, word] & bit:
                        for turn in range(COLUMNS):
                            total[turn] += weights[turn]
                    else:
                        for turn in range(COLUMNS):
                            total[turn] -= weights[turn]
    return sums


@vectorised
def _evidence(sums: Array) -> Array:
    """[sector, shift, turn], scaled so that a stranger's sum round the circle has a spread of one.

    The spread is measured on this very pair, away from its best rotation, so it holds for any camera and any blur.
    """
    shifts = sums.shape[1] - 1
    rigid, power, variance = np.zeros((3, COLUMNS), np.float32)
    for sector in range(SECTORS):
        for turn in range(COLUMNS):
            rigid[turn] += sums[sector, shifts // 2, turn]
            variance[turn] += np.float32(sums[sector, shifts, turn]) / _VARIANCE_UNIT
        for shift in range(max(shifts // 2 - 1, 0), min(shifts // 2 + 2, shifts)):
            for turn in range(COLUMNS):
                power[turn] += np.float32(sums[sector, shift, turn]) ** 2
    best = np.argmax(rigid / np.sqrt(variance + WEIGHT_PRIOR))
    far = np.abs((np.arange(COLUMNS) - best + COLUMNS // 2) % COLUMNS - COLUMNS // 2) > _PEAK_WIDTH
    spread = (power[far].sum() / min(shifts, 3) + WEIGHT_PRIOR * _UNIT**2) / (variance[far].sum() + WEIGHT_PRIOR)
    scale = (1 / np.sqrt(spread * (variance + WEIGHT_PRIOR))).astype(np.float32)

    evidence, curve = np.empty((SECTORS, shifts, TURNS), np.float32), np.empty(COLUMNS + 5, np.float32)
    for sector in range(SECTORS):
        for shift in range(shifts):
            for turn in range(COLUMNS):
                curve[turn + 2] = sums[sector, shift, turn] * scale[turn]
            curve[0], curve[1] = curve[COLUMNS], curve[COLUMNS + 1]
            curve[COLUMNS + 2], curve[COLUMNS + 3], curve[COLUMNS + 4] = curve[2], curve[3], curve[4]
            for turn in range(COLUMNS):
                halfway = np.float32(0)
                for tap in range(6):
                    halfway += _HALFWAY[tap] * curve[turn + tap]
                evidence[sector, shift, 2 * turn], evidence[sector, shift, 2 * turn + 1] = curve[turn + 2], halfway
    return evidence


@vectorised
def _over_all_paths(evidence: Array) -> tuple[float, float]:
    """The log of the sum over paths of their odds times exp(GAIN * score), and the mean turn of the likeliest."""
    shifts, step, stay = evidence.shape[1], np.float32(STEP_ODDS), np.float32(1 - 2 * STEP_ODDS)
    ends, turned = np.ones((shifts, TURNS + 2), np.float32), np.zeros((shifts + 2, TURNS), np.float32)
    total, scale, rigid = 0.0, np.float32(1), np.zeros(TURNS, np.float32)
    for sector in range(SECTORS):
        for shift in range(shifts):
            row = ends[shift]
            row[0], row[TURNS + 1] = row[TURNS], row[1]
            for turn in range(TURNS):
                # The floor keeps clear of denormal numbers, which are slow.
                turned[shift + 1, turn] = scale * (stay * row[turn + 1] + step * (row[turn] + row[turn + 2])) + _FLOOR
        across = np.float32(0)
        for shift in range(shifts):
            prior = np.float32(np.exp(-(((shift - shifts // 2) / SHIFT_SPREAD) ** 2) / 2))
            for turn in range(TURNS):
                moved = stay * turned[shift + 1, turn] + step * (turned[shift, turn] + turned[shift + 2, turn])
                ends[shift, turn + 1] = prior * moved * _exp(np.float32(GAIN) * evidence[sector, shift, turn])
                across += ends[shift, turn + 1]
        total, scale = total + np.log(across), 1 / across
        rigid += evidence[sector, shifts // 2]
    # The paths end at this turn. Their middle is the best rigid turn near it.
    last = np.argmax(ends[:, 1:-1].sum(axis=0))
    near = np.arange(last - SECTORS // 2, last + SECTORS // 2 + 1) % TURNS
    return total, float(near[np.argmax(rigid[near])])


@inlined
def _exp(x: np.float32) -> np.float32:
    """Close enough, and unlike the library's it vectorises."""
    small = x / np.float32(64)
    result = np.float32(1) + small + small * small / np.float32(2)
    for _ in range(6):
        result *= result
    return result
