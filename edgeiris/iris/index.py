"""One template against many, and all against all."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path

import numpy as np

from edgeiris.arrays import Array, Floats, Integers
from edgeiris.errors import InvalidValueError
from edgeiris.iris.calibration import Calibration, packaged_calibration
from edgeiris.iris.matching import BROAD_WORDS, match, rotations, screen
from edgeiris.iris.rows import BLOCK_ROWS, SEARCHED, Block, TemplateRows
from edgeiris.iris.template import Template
from edgeiris.iris.verdicts import Result, check_comparable, judge
from edgeiris.parallel import in_parallel

SCREEN_FROM = 30_000  # Templates. A smaller index is searched exhaustively.
SCREEN_MIN_BITS = 300  # Of the broad wavelets. A probe with fewer is searched exhaustively.
SCREEN_SCORE = 3.5  # What a template must reach in screening to be scored exactly. One stranger in five does.
SHORT_RUN = 4096  # Rows for one thread at a time, until the index is large.
TILE_ROWS = 1024  # A megabyte of codes, which stays in the cache while probes pass over it.


@dataclass(frozen=True)
class Candidate(Result):
    """A key, with the result for its closest template."""

    key: str


class Candidates(list[Candidate]):
    """Best first."""

    def __init__(self, candidates: Iterable[Candidate], searched: int, left_out: int) -> None:
        super().__init__(candidates)
        self.searched = searched
        self.left_out = left_out  # Templates from another encoder, which cannot be compared.


class Index:
    """Templates by key. A key may hold several, such as both eyes of a body.

    With a folder, the templates are mapped from a file there, unencrypted, and `save` keeps them for next time.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None, *, calibration: Calibration | None = None) -> None:
        self._calibration = calibration or packaged_calibration()
        self._rows = TemplateRows(self._calibration.encoder, None if folder is None else Path(folder))

    def __len__(self) -> int:
        return self._rows.searched + self._rows.foreign

    @property
    def mark(self) -> str:
        """What was last passed to `save`."""
        return self._rows.mark

    def add(self, key: str, template: Template) -> None:
        """Add a template. One from another encoder is counted, but never compared."""
        if not isinstance(template, Template):
            raise InvalidValueError(f"expected a Template, not {type(template).__name__}; enroll makes one")
        self._rows.append(key, template)

    def templates(self, key: str) -> list[Template]:
        """All that a key holds."""
        return [self._rows.template(row) for row in self._rows.find(key)]

    def forget(self, key: str) -> None:
        """Wipe all that a key holds."""
        for row in self._rows.find(key):
            self._rows.blank(row)

    def save(self, mark: str = "") -> None:
        """Make what has been added durable, with a note of how far the caller had got."""
        self._rows.save(mark)

    def search(self, template: Template, top: int = 10, *, exhaustive: bool = False) -> Candidates:
        """The `top` closest keys, over the full circle. The larger the index, the closer a `consistent` one must be."""
        check_comparable(template, self._calibration)
        if not isinstance(top, Integral) or top < 1:
            raise InvalidValueError(f"top must be 1 or more, not {top!r}")
        held, best = self._rows, {}
        scan = partial(_scan, rotations(template.words), None if exhaustive or not self._screens(template) else top)
        runs = held.filled(BLOCK_ROWS if held.rows > 8 * BLOCK_ROWS else SHORT_RUN)
        if found := list(in_parallel(scan, runs) if held.rows > SHORT_RUN else map(scan, runs)):
            rows, matches = map(np.concatenate, zip(*found, strict=True))
            for n in _ranked(matches["score"], 4 * top):
                if (key := held.key(rows[n])) not in best:
                    result = judge(template, held.template(rows[n]), matches[n], held.searched, self._calibration)
                    best[key] = Candidate(**vars(result), key=key)
                    if len(best) == top:
                        break
        return Candidates(best.values(), held.searched, held.foreign)

    def consistent_pairs(
        self, other: "Index | None" = None, progress: Callable[[int], object] = lambda _: None
    ) -> Iterator[tuple[str, Candidate]]:
        """Each pair, within this index or with another, that a search would call `consistent`.

        `progress` is given counts of pairs.
        """
        ours, theirs = self._rows, (self if other is None else other)._rows
        tiles, size = list(theirs.filled(TILE_ROWS)), max(theirs.searched, 1)
        floor = self._calibration.score_at(self._calibration.false_match_rate / size)
        for n, probes in enumerate(ours.filled(TILE_ROWS)):
            cross = partial(_cross, probes, floor, size >= SCREEN_FROM, other is None)
            for pairs, close in in_parallel(cross, tiles[: n + 1] if other is None else tiles):
                for row, their_row, best in close:
                    result = judge(ours.template(row), theirs.template(their_row), best, size, self._calibration)
                    if result.verdict == "consistent":
                        yield ours.key(row), Candidate(**vars(result), key=theirs.key(their_row))
                progress(pairs)

    def _screens(self, probe: Template) -> bool:
        return self._rows.searched >= SCREEN_FROM and has_broad_bits(probe.words)


def has_broad_bits(words: Array) -> bool:
    """Whether a probe has enough for screening to go on."""
    return int(np.bitwise_count(words[1, BROAD_WORDS]).sum()) >= SCREEN_MIN_BITS


def _scan(probe: Array, keep: int | None, run: tuple[int, Block]) -> tuple[Integers, Array]:
    """Row numbers and their matches: of all rows, or of those that pass screening and the `keep` next best."""
    first, block = run
    wanted = block["states"] == SEARCHED
    if keep is not None and keep < len(wanted):
        rough = screen(probe, block["words"]) * wanted
        likely = rough >= SCREEN_SCORE
        wanted &= likely if likely.sum() >= keep else rough >= np.partition(rough, -keep - 1)[-keep - 1]
    chosen = np.flatnonzero(wanted)
    return first + chosen, match(probe, block["words"], chosen)


def _cross(
    probes: tuple[int, Block], floor: float, screened: bool, one_index: bool, others: tuple[int, Block]
) -> tuple[int, list[tuple[int, int, np.void]]]:
    """How many pairs two tiles make, and those that score at least `floor`."""
    pairs, close = 0, []
    for n in np.flatnonzero(probes[1]["states"] == SEARCHED):
        row, words = probes[0] + int(n), probes[1]["words"][n]
        earlier = {name: others[1][name][: row - others[0] if one_index else None] for name in ("states", "words")}
        rows, matches = _scan(rotations(words), 0 if screened and has_broad_bits(words) else None, (others[0], earlier))
        close += [(row, int(rows[m]), matches[m]) for m in np.flatnonzero(matches["score"] >= floor)]
        pairs += len(earlier["states"])
    return pairs, close


def _ranked(scores: Floats, likely: int) -> Iterator[int]:
    """Positions from the highest score down. Only the first few are sorted until more are asked for."""
    cut = np.partition(scores, -likely)[-likely] if len(scores) > likely else -np.inf
    for part in (scores >= cut, scores < cut):
        positions = np.flatnonzero(part)
        yield from positions[np.argsort(-scores[positions], kind="stable")]
