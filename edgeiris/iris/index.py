"""One template against many, and all against all."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path

import numpy as np

from edgeiris.arrays import Array, Floats, Integers
from edgeiris.errors import InvalidValueError
from edgeiris.iris.calibration import Calibration, packaged_calibration
from edgeiris.iris.looks import Look, look, may_be_mirrored, mirrored, mirrored_words
from edgeiris.iris.matching import BROAD_WORDS, match, rotations, screen
from edgeiris.iris.rows import BLOCK_ROWS, SEARCHED, Block, TemplateRows
from edgeiris.iris.template import Template
from edgeiris.iris.verdicts import Result, check_comparable, judge
from edgeiris.parallel import in_parallel

SCREEN_FROM = 30_000  # Templates. A smaller index is searched exhaustively.
SCREEN_MIN_BITS = 300  # Of the broad wavelets. A probe with fewer is searched exhaustively.
SCREEN_SCORE = 3.5  # What a template must reach in screening to be scored exactly. One stranger in five does.
SHORT_LIST, LOOKS_PER_KEY = 8, 4  # Keys that get the second look, at the least; and templates of each, at the most.
SECOND_LOOK_GAIN = 0.8  # With no ranking to go by, a pair gets the second look if it is this near to a short list.
FEW, MANY = 5, 50
NEAR_CHANCE = 0.05  # That a stranger would be so close in one search.
SHORT_RUN = 4096  # Rows for one thread at a time, until the index is large.
TILE_ROWS = 1024  # A megabyte of codes, which stays in the cache while probes pass over it.


@dataclass(frozen=True)
class Candidate(Result):
    """A key, with the result for its closest template."""

    key: str

    @property
    def is_near(self) -> bool:
        """Whether it is `consistent`, or might be with more evidence."""
        return self.false_match_chance < NEAR_CHANCE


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
        return self._search(template, top, exhaustive=exhaustive, rule_out=True)

    def closest(self, template: Template) -> Candidates:
        """A few candidates or, if all of those are `consistent`, many. It saves time by calling none a `conflict`."""
        found = self._search(template, FEW)
        return self._search(template, MANY) if len(found) == FEW and found[-1].verdict == "consistent" else found

    def consistent_pairs(
        self, other: "Index | None" = None, progress: Callable[[int], object] = lambda _: None
    ) -> Iterator[tuple[str, Candidate]]:
        """Each pair, within this index or with another, that a search would call `consistent`.

        `progress` is given counts of pairs.
        """
        return ((key, found) for key, found in self.near_pairs(other, progress) if found.verdict == "consistent")

    def near_pairs(
        self, other: "Index | None" = None, progress: Callable[[int], object] = lambda _: None
    ) -> Iterator[tuple[str, Candidate]]:
        """The same, and the near misses that an image or the other eye might make `consistent`."""
        ours, theirs = self._rows, (self if other is None else other)._rows
        tiles, size = list(theirs.filled(TILE_ROWS)), max(theirs.searched, 1)
        floor = self._calibration.score_at(min(SHORT_LIST / size, 0.01)) - SECOND_LOOK_GAIN
        both_ways = any(may_be_mirrored(a, b) for a in ours.kinds for b in theirs.kinds)
        for n, probes in enumerate(ours.filled(TILE_ROWS)):
            cross = partial(_cross, probes, floor, size >= SCREEN_FROM, other is None, both_ways)
            for pairs, close in in_parallel(cross, tiles[: n + 1] if other is None else tiles):
                for row, their_rows in close.items():
                    probe = ours.template(row)
                    for their_row in their_rows:
                        found = look(probe, stored := theirs.template(their_row))
                        if self._calibration.false_match_chance(found.score, size) < NEAR_CHANCE:
                            result = judge(probe, stored, found, size, self._calibration)
                            yield ours.key(row), Candidate(**vars(result), key=theirs.key(their_row))
                progress(pairs)

    def _search(self, template: Template, top: int, *, exhaustive: bool = False, rule_out: bool = False) -> Candidates:
        check_comparable(template, self._calibration)
        if not isinstance(top, Integral) or top < 1:
            raise InvalidValueError(f"top must be 1 or more, not {top!r}")
        held, best = self._rows, dict[str, Candidate]()
        probes = [template, mirrored(template)][: 1 + any(may_be_mirrored(template.kind, kind) for kind in held.kinds)]
        wanted = max(top, SHORT_LIST)
        rows, scores = map(np.concatenate, zip(*(self._first_look(p, wanted, exhaustive) for p in probes), strict=True))
        looked: dict[int, tuple[Look, Template]] = {}
        listed: Counter[str] = Counter()
        for row in (rows[n] for n in _ranked(scores, 4 * wanted)):
            if (key := held.key(row)) not in listed and len(listed) == wanted:
                break
            if row not in looked and listed[key] < LOOKS_PER_KEY:
                listed[key] += 1
                looked[row] = look(template, stored := held.template(row)), stored
        for row, (found, stored) in sorted(looked.items(), key=lambda entry: -entry[1][0].score):
            if len(best) < top and (key := held.key(row)) not in best:
                result = judge(template, stored, found, held.searched, self._calibration, rule_out=rule_out)
                best[key] = Candidate(**vars(result), key=key)
        return Candidates(best.values(), held.searched, held.foreign)

    def _first_look(self, probe: Template, wanted: int, exhaustive: bool) -> tuple[Integers, Floats]:
        held = self._rows
        scan = partial(_scan, rotations(probe.words), None if exhaustive or not self._screens(probe) else wanted)
        runs = held.filled(BLOCK_ROWS if held.rows > 8 * BLOCK_ROWS else SHORT_RUN)
        found: list[tuple[Integers, Floats]] = [(np.zeros(0, np.intp), np.zeros(0, np.float32))]
        found += in_parallel(scan, runs) if held.rows > SHORT_RUN else map(scan, runs)
        rows, scores = map(np.concatenate, zip(*found, strict=True))
        return rows, scores

    def _screens(self, probe: Template) -> bool:
        return self._rows.searched >= SCREEN_FROM and has_broad_bits(probe.words)


def has_broad_bits(words: Array) -> bool:
    """Whether a probe has enough for screening to go on."""
    return int(np.bitwise_count(words[1, BROAD_WORDS]).sum()) >= SCREEN_MIN_BITS


def _scan(probe: Array, keep: int | None, run: tuple[int, Block]) -> tuple[Integers, Floats]:
    """Row numbers and their scores: of all rows, or of those that pass screening and the `keep` next best."""
    first, block = run
    wanted = block["states"] == SEARCHED
    if keep is not None and keep < len(wanted):
        rough = screen(probe, block["words"]) * wanted
        likely = rough >= SCREEN_SCORE
        wanted &= likely if likely.sum() >= keep else rough >= np.partition(rough, -keep - 1)[-keep - 1]
    chosen = np.flatnonzero(wanted)
    return first + chosen, match(probe, block["words"], chosen)["score"]


def _cross(
    probes: tuple[int, Block], floor: float, screened: bool, one_index: bool, both_ways: bool, others: tuple[int, Block]
) -> tuple[int, dict[int, list[int]]]:
    """How many pairs two tiles make, and for each probe's row the others whose first look scores at least `floor`."""
    pairs, close = 0, {}
    for n in np.flatnonzero(probes[1]["states"] == SEARCHED):
        row, words = probes[0] + int(n), probes[1]["words"][n]
        earlier = {name: others[1][name][: row - others[0] if one_index else None] for name in ("states", "words")}
        keep, found = 0 if screened and has_broad_bits(words) else None, set()
        for probe in (words, mirrored_words(words)) if both_ways else (words,):
            rows, scores = _scan(rotations(probe), keep, (others[0], earlier))
            found.update(rows[scores >= floor].tolist())
        if found:
            close[row] = sorted(found)
        pairs += len(earlier["states"])
    return pairs, close


def _ranked(scores: Floats, likely: int) -> Iterator[int]:
    """Positions from the highest score down. Only the first few are sorted until more are asked for."""
    cut = np.partition(scores, -likely)[-likely] if len(scores) > likely else -np.inf
    for part in (scores >= cut, scores < cut):
        positions = np.flatnonzero(part)
        yield from positions[np.argsort(-scores[positions], kind="stable")]
