"""Comparing codes at every rotation, by counting bits.

A code is 32 rows of 128 bits, one row for each wavelet, so turning the eye rotates each row. The score
is (agreeing - differing bits) / sqrt(shared bits), which ranks pairs as Daugman's normalisation does.
One lamp shades every iris alike, which lifts a broad range of rotations, so such slow swells are taken out first.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from edgeiris.arrays import Array
from edgeiris.compiled import compiled, inlined, vectorised
from edgeiris.iris.template import COLUMNS, ROWS

ROTATIONS = COLUMNS
WORDS = ROWS * ROTATIONS // 64
SHARED_BITS_PRIOR = 30  # Keeps a handful of shared bits from scoring well.
PEAK_GAIN = 0.3  # The true angle lies between two steps: uneven neighbours show how much of the peak was missed.
LAMP_HARMONICS = 5  # So many of the slowest, round the circle, are mostly lighting.
_PHASES = np.outer(np.arange(ROTATIONS), np.arange(1, LAMP_HARMONICS)) * (2 * np.pi / ROTATIONS)
SLOW_WAVES = (np.c_[np.full(ROTATIONS, 0.5**0.5), np.cos(_PHASES), np.sin(_PHASES)] * (2 / ROTATIONS) ** 0.5).astype(
    "f4"
)
_WAVES = np.ascontiguousarray(SLOW_WAVES.T)
HALF_TURN = ROTATIONS // 2
BROAD_WORDS = np.r_[16:32, 48:64]  # Rows 8 to 15, and their mirror images.
_BROAD, _BATCH = len(BROAD_WORDS), 8
MATCH = np.dtype([("score", "f4"), ("turn", "f4")])


@intrinsic  # type: ignore[untyped-decorator]
def _popcount(_context: Any, _word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@compiled
def rotations(words: Array) -> Array:
    """[code and mask, word] to [rotation, code and mask, word], for half a turn.

    The other half needs no table, which keeps this one in the cache: it swaps each row's two words.
    """
    turned = _aligned(HALF_TURN * 2 * WORDS).reshape(HALF_TURN, 2, WORDS)
    one, top = np.uint64(1), np.uint64(63)
    for plane in range(2):
        for word in range(0, WORDS, 2):
            low, high = words[plane, word], words[plane, word + 1]
            for turn in range(HALF_TURN):
                turned[turn, plane, word], turned[turn, plane, word + 1] = low, high
                low, high = low << one | high >> top, high << one | low >> top
    return turned


@inlined
def _aligned(size: int) -> Array:
    """Words that start on a cache line, so that no vector load straddles two."""
    spare = np.empty(size + 7, np.uint64)
    start = -np.int64(spare.ctypes.data) % 64 // 8
    return spare[start : start + size]


@inlined
def _count_turns(probe: Array, other: Array, size: int, tallies: Array, margins: Array) -> None:
    """Agreeing less differing bits at each rotation in the probe's table, and half a turn on from each.

    `other` is [as it is and with its words swapped, code and mask, word]. `size`, the number of words, must be
    a constant: the inner loop then becomes a few vector instructions.
    """
    half = len(probe)
    for turn in range(half):
        for swapped in range(2):
            shared = differing = 0
            for word in range(size):
                both = other[swapped, 1, word] & probe[turn, 1, word]
                shared += _popcount(both)
                differing += _popcount(both & (other[swapped, 0, word] ^ probe[turn, 0, word]))
            tallies[swapped * half + turn] = shared + (differing << 32)
    for turn in range(len(margins)):
        margins[turn] = np.float32(np.int32(tallies[turn]) - 2 * np.int32(tallies[turn] >> 32))


@inlined
def _take_out_the_lamp(margins: Array) -> None:
    for wave in range(len(_WAVES)):
        share = np.float32(0)
        for turn in range(ROTATIONS):
            share += _WAVES[wave, turn] * margins[turn]
        for turn in range(ROTATIONS):
            margins[turn] -= share * _WAVES[wave, turn]


@inlined
def _best_turn(tallies: Array, scores: Array) -> int:
    """Turns margins into scores."""
    for turn in range(len(scores)):
        scores[turn] /= np.sqrt(np.float32(np.int32(tallies[turn])) + np.float32(SHARED_BITS_PRIOR))
    # Positive floats sort as their bits do, and a maximum of integers vectorises.
    keys, best = scores.view(np.int32), 0
    for turn in range(len(keys)):
        best = max(best, (int(keys[turn]) << 8) + turn)
    return best & 255


@vectorised
def match(probe: Array, gallery: Array, chosen: Array) -> Array:
    """The best rotation of a probe's `rotations` against each chosen one of [template, code and mask, word]."""
    matches, other = np.empty(len(chosen), MATCH), _aligned(4 * WORDS).reshape(2, 2, WORDS)
    tallies, scores = np.empty(ROTATIONS, np.int64), np.empty(ROTATIONS, np.float32)
    for n in range(len(chosen)):
        for plane in range(2):
            for word in range(WORDS):
                other[0, plane, word] = other[1, plane, word ^ 1] = gallery[chosen[n], plane, word]
        _count_turns(probe, other, WORDS, tallies, scores)
        _take_out_the_lamp(scores)
        best = _best_turn(tallies, scores)
        before, peak, after = scores[best - 1], scores[best], scores[(best + 1) % ROTATIONS]
        matches[n]["score"] = peak + PEAK_GAIN * abs(after - before)
        matches[n]["turn"] = best + (after - before) / (2 * abs(peak - min(before, after)) + 1e-6)
    return matches


@compiled
def screen(probe: Array, gallery: Array) -> Array:
    """A quarter of the work of `match`: the best score of the broad wavelets alone, two rotations at a time.

    Two neighbouring rotations merge into one probe, which keeps each bit that they do not dispute. Skipping
    every other rotation instead would lose true matches that lie on a skipped one.
    """
    coarse = _aligned(HALF_TURN * _BROAD).reshape(HALF_TURN // 2, 2, _BROAD)
    for pair, word in np.ndindex(len(coarse), _BROAD):
        code, mask = probe[2 * pair, :, BROAD_WORDS[word]]
        next_code, next_mask = probe[2 * pair + 1, :, BROAD_WORDS[word]]
        coarse[pair, 0, word] = code & mask | next_code & ~mask
        coarse[pair, 1, word] = (mask | next_mask) & ~(mask & next_mask & (code ^ next_code))
    best, batch = np.empty(len(gallery), np.float32), _aligned(_BATCH * 4 * _BROAD).reshape(_BATCH, 2, 2, _BROAD)
    tallies, scores = np.empty(HALF_TURN, np.int64), np.empty(HALF_TURN, np.float32)
    for start in range(0, len(gallery), _BATCH):
        count = min(_BATCH, len(gallery) - start)
        for n in range(count):  # Fetched together, so that their cache misses overlap.
            for plane in range(2):
                for word in range(_BROAD):
                    batch[n, 0, plane, word] = batch[n, 1, plane, word ^ 1] = gallery[
                        start + n, plane, BROAD_WORDS[word]
                    ]
        for n in range(count):
            _count_turns(coarse, batch[n], _BROAD, tallies, scores)
            best[start + n] = scores[_best_turn(tallies, scores)]
    return best
