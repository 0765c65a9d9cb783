"""Measure the figures in docs/recognition.md on the `val` images: a fresh capture against a stored template."""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations, product
from pathlib import Path

import numpy as np
from rich.progress import track

from edgeiris import Result, Template, compare, compare_bodies, compress, decompress, enroll, read_image, segment
from edgeiris.evaluation.rates import Curve, measure
from edgeiris.evaluation.scoring import Sample, all_pairs
from edgeiris.images import find_images
from edgeiris.iris.bodies import SIDES
from edgeiris.iris.calibration import packaged_calibration
from edgeiris.synthetic.lenses import add_printed_lens
from tools.spoiled_pairs import (
    SETS,
    Capture,
    Change,
    enrol_with_spoiled_copy,
    painted,
    same_eye_results,
    slanted,
    stored,
)

MILLION, LENS_PRINTS, LENS_WEARERS = 10**6, 14, 40
Figures = dict[str, object]


def unknown(template: Template) -> Template:
    """As `enroll` gives it by default."""
    return replace(template, spectrum=None, origin=None)


def pairs_of(captures: Sequence[Capture]) -> Iterator[tuple[bool, Template, Template]]:
    """Whether they are of one eye, a fresh capture, and an earlier one as stored."""
    kept = [(capture.eye, capture.clean, stored(capture.clean)) for capture in captures if capture.clean]
    for n, (eye, clean, _) in enumerate(kept):
        fresh = replace(clean)  # A copy, so that what the second look works out is not kept for every image.
        yield from ((eye == other, fresh, theirs) for other, _, theirs in kept[:n])


def one_set(captures: Sequence[Capture], masks: Path) -> Figures:
    """Error rates, verdicts and mask overlap."""
    samples = [Sample(c.path, c.path.parent.name, c.clean, "" if c.clean else "no iris") for c in captures]
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    for same, a, b in pairs_of(captures):
        verdicts["same eye" if same else "different eyes"][compare(a, b).verdict] += 1
        if same:
            verdicts["same eye, among a million"][compare(a, b, comparisons=MILLION).verdict] += 1
            verdicts["same eye, both stored"][compare(stored(a), b).verdict] += 1
            for count in (1, MILLION):
                found = compare(unknown(a), unknown(b), comparisons=count)
                verdicts[f"same eye, nothing known, among {count}"][found.verdict] += 1
    for spoiler, result in same_eye_results(captures, packaged_calibration()):
        verdicts[f"same eye, {spoiler}"][result.verdict] += 1
    overlaps = []
    for capture in captures:
        if capture.clean and (path := masks / capture.path.parent.name / capture.path.name).exists():
            ours, published = segment(read_image(capture.path)).mask, read_image(path) > 127
            overlaps.append((ours & published).sum() / (ours | published).sum())
    overlap = round(float(np.mean(overlaps)), 4) if overlaps else None
    return {**measure(all_pairs(samples)).in_words(), "mask IoU": overlap, **verdicts}


def changed(captures: Sequence[Capture], change: Change) -> list[Capture]:
    """With this as every one's spoiler."""
    return [enrol_with_spoiled_copy(capture.path, n, {"changed": change}) for n, capture in enumerate(captures)]


def from_the_side(captures: Sequence[Capture], degrees: float) -> Counter[str]:
    """Same-eye verdicts with the fresh capture foreshortened."""
    pairs = [(a, b) for a, b in permutations(changed(captures, slanted(degrees, degrees)), 2) if a.eye == b.eye]
    return Counter(compare(a.spoiled, stored(b.clean)).verdict if a.spoiled else "no iris" for a, b in pairs if b.clean)


def under_one_lens(captures: Sequence[Capture]) -> Figures:
    """Two captures each of some eyes, all under the same print, for each of several prints."""
    verdicts: dict[bool, Counter[str]] = defaultdict(Counter)
    eyes = sorted({capture.eye for capture in captures})[: LENS_WEARERS // 2]
    wearers = [capture for eye in eyes for capture in [c for c in captures if c.eye == eye][:2]]
    for seed in range(LENS_PRINTS):
        lens = painted(lambda scene, _, seed=seed: add_printed_lens(scene, np.random.default_rng(seed), 0.3))  # type: ignore[misc]
        for same, a, b in pairs_of([replace(c, clean=c.spoiled) for c in changed(wearers, lens)]):
            verdicts[same][compare(a, b).verdict] += 1
    return {"same eye, under a lens": verdicts[True], "different eyes, under one lens": verdicts[False]}


def by_both_eyes(captures: Sequence[Capture]) -> Figures:
    """A body is a person's Nth right and Nth left capture. The rule takes a stranger's two scores to be independent."""
    eyes: dict[str, list[Template]] = defaultdict(list)
    for capture in captures:
        eyes[capture.eye] += [capture.clean] if capture.clean else []
    people = sorted({eye[:-1] for eye in eyes})
    bodies = [(name, pair) for name in people for pair in zip(eyes[name + "R"], eyes[name + "L"], strict=False)]
    same, strangers, scores = Counter[str](), [], []
    for (name, fresh), (other, theirs) in combinations(bodies, 2):
        a, b = (list(zip(SIDES, pair, strict=True)) for pair in (fresh, map(stored, theirs)))
        if name == other:
            same[compare_bodies(a, b, comparisons=MILLION).verdict] += 1
        else:
            strangers.append(compare_bodies(a, b))
            scores.append([compare(a[n][1], b[n][1]).score for n in (0, 1)])
    return {
        "same body, among a million": same,
        "different bodies": Counter(result.verdict for result in strangers),
        "share of them past 1e-3": np.mean([result.false_match_chance < 1e-3 for result in strangers]),
        "correlation of their two eyes' scores": np.corrcoef(np.transpose(scores))[0, 1].round(3),
    }


def after_compression(captures: Sequence[Capture]) -> float:
    """The EER when every image has been through 0.3 bpp."""
    samples = [
        Sample(c.path, c.eye, enroll(decompress(compress(read_image(c.path))))) for c in track(captures, "Compressing")
    ]
    scores = all_pairs(samples)
    return Curve.of(scores.genuine, scores.impostor).eer


def summary(results: Sequence[Result]) -> Figures:
    """Verdicts, and the range of scores."""
    scores = [round(result.score, 2) for result in results]
    return {**Counter(result.verdict for result in results), "scores": [min(scores), max(scores)]}


def the_dead(dead: Sequence[Capture], living: Sequence[Capture]) -> Figures:
    """Same-eye pairs either way round and at four turns, and every dead eye against every living one."""
    turned = {
        c.path: [
            enroll(np.rot90(read_image(c.path), turns), spectrum="nir", origin="postmortem", hours_since_death=46)
            for turns in range(4)
        ]
        for c in dead
    }
    same = [(turned[a.path], stored(turned[b.path][0])) for a, b in permutations(dead, 2) if a.eye == b.eye]
    theirs = [stored(capture.clean) for capture in living if capture.clean]
    return {
        "same eye, turned": summary([compare(a, b) for turns, b in same for a in turns]),
        "among 10,000": summary([compare(turns[0], b, comparisons=10_000) for turns, b in same]),
        "among 10,000, nothing known": summary([compare(unknown(a[0]), b, comparisons=10_000) for a, b in same]),
        "against the living": summary([compare(turned[a.path][0], b) for a, b in product(dead, theirs)]),
    }


def photographs(visible: Sequence[Capture], scans: Sequence[Capture]) -> Figures:
    """Colour photographs against near-infrared scans, with either as the fresh one."""
    results = defaultdict(list)
    for one, other in product(visible, scans):
        if one.clean and other.clean:
            kind = "same eye" if one.path.parent.name == other.path.parent.name else "different eyes"
            photograph = replace(one.clean, spectrum="visible")
            results[f"{kind}, fresh photograph"].append(compare(photograph, stored(other.clean)))
            results[f"{kind}, fresh scan"].append(compare(other.clean, stored(photograph)))
            results[f"{kind}, both fresh"].append(compare(photograph, other.clean))
    return {kind: summary(some) for kind, some in results.items()}


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds images/SET/val/EYE/ and masks/SET/val/EYE/")
    data, captures, figures = parser.parse_args().data, {}, {}
    for name in SETS:
        paths = find_images(data / "images" / name / "val")
        captures[name] = [enrol_with_spoiled_copy(path, n) for n, path in enumerate(track(paths, name))]
        figures[name] = one_set(captures[name], data / "masks" / name / "val")
    for name in ("lamp", "interval"):
        figures[name]["equal error rate after 0.3 bpp"] = f"{after_compression(captures[name]):.3%}"
        figures[name] |= under_one_lens(captures[name])
    figures["lamp"] |= {f"from {degrees} degrees": from_the_side(captures["lamp"], degrees) for degrees in (40, 50, 60)}
    figures["lamp"] |= by_both_eyes(captures["lamp"])
    figures["visible"] |= photographs(captures["visible"], captures["utiris"])
    figures["postmortem"] |= the_dead(captures.pop("postmortem"), [c for group in captures.values() for c in group])
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
