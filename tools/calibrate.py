"""Fit calibration.json on the training images and spoiled copies of them. Then check it on each camera, left out."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np
from rich.progress import track

from edgeiris.arrays import Floats
from edgeiris.evaluation.fitting import fit_tail
from edgeiris.evaluation.scoring import FAILED, Sample, Scores, all_pairs, numbered
from edgeiris.images import find_images
from edgeiris.iris.calibration import Calibration
from edgeiris.iris.enrolment import encoder_version
from edgeiris.runtime import MODELS
from tools.spoiled_pairs import SETS, Capture, enrol_with_spoiled_copy, same_eye_results
from tools.training import loop

# Policy, which no data decides. The limits on a conflict are then checked against spoiled same-eye pairs.
POLICY = {
    "false_match_rate": 1e-7,
    "strict_false_match_rate": 2e-8,
    "min_shared_bits": 200,
    "conflict_score": 6.0,
    "conflict_shared_bits": 950,
    "conflict_clarity": 20,
    "conflict_dilation_gap": 20,
    "conflict_hours": 46,
}
SHORT_SHARE = 0.2  # Of the pairs, which get the second look. The tail comes from far fewer.
COMPARED_AT = 1e-3  # The rarest rate that the smallest camera can show.
ONE_EYE_SCORE = 14  # Two folders whose typical score is this high hold one eye under two labels.


def truly_different(scores: Scores) -> Floats:
    """Different-eye scores, less those of eyes that a set lists twice, which are named."""
    names = sorted({sample.eye for sample in scores.samples})
    eyes = numbered([sample.eye for sample in scores.samples])
    different = scores.pairs & ~scores.same_eye & (scores.matrix > FAILED)
    rows, columns = np.nonzero(different & (scores.matrix > ONE_EYE_SCORE))
    for a, b in sorted(set(zip(eyes[rows], eyes[columns], strict=True))):
        block = np.ix_(eyes == a, eyes == b)
        if np.median(scores.matrix[block]) > ONE_EYE_SCORE:
            print(f"{names[a]} and {names[b]} are one eye", file=sys.stderr)
            different[block] = False
    return scores.matrix[different]


def strangers_in(captures: Sequence[Capture]) -> Floats:
    """Of one camera, since its strangers are more alike than those of two."""
    return truly_different(all_pairs([Sample(c.path, c.eye, c.clean) for c in captures], SHORT_SHARE))


def fitted(strangers: Iterable[Floats]) -> Calibration:
    """The policy, with the tail of all these cameras' scores, raised to where the worst camera's lies."""
    unfitted = {"pairs": 1, "tail_score": 0, "tail_rate": 0.5, "score_per_decade": 1, "highest_score": 0}
    base = msgspec.convert({"encoder": encoder_version(), "looks": 2} | unfitted | POLICY, Calibration)
    pooled = np.concatenate(cameras := list(strangers))
    levels = [float(np.quantile(scores, 1 - COMPARED_AT)) for scores in (pooled, *cameras)]
    fit = fit_tail(pooled, base)
    return msgspec.structs.replace(fit, tail_score=round(fit.tail_score + max(levels) - levels[0], 3))


def check_left_out(data: Path, trained: Mapping[str, Floats]) -> None:
    """Print how each camera's `val` strangers fare under a calibration that never saw that camera."""
    print("set, pairs, how many times as often as claimed they pass 1e-3 and 1e-4, highest score, threshold")
    for name in (name for name in SETS if (data / "images" / name / "val").is_dir()):
        paths = track(find_images(data / "images" / name / "val"), name)
        scores = truly_different(all_pairs([Sample(path, path.parent.name).enrolled() for path in paths], 1))
        without = fitted(theirs for other, theirs in trained.items() if other != name)
        ratios = [f"{np.mean(scores >= without.score_at(rate)) / rate:.2f}" for rate in (1e-3, 1e-4)]
        limit = without.score_at(without.false_match_rate)
        print(name, len(scores), *ratios, f"{scores.max():.2f}", f"{limit:.2f}", sep=", ")


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds images/SET/SPLIT/EYE/")
    parser.add_argument("--export", type=Path, default=MODELS, help="the folder for the result (default: models/)")
    options, by_set = parser.parse_args(), defaultdict(list)
    for n, path in enumerate(track(loop.training_files(options.data), "Enrolling")):
        by_set[path.parts[-4]].append(enrol_with_spoiled_copy(path, n))
    strangers = {name: strangers_in(captures) for name, captures in by_set.items()}
    calibration = fitted(strangers.values())
    verdicts = [result.verdict for some in by_set.values() for _, result in same_eye_results(some, calibration)]
    if "conflict" in verdicts:
        sys.exit(f"{verdicts.count('conflict')} same-eye pairs would conflict; tighten POLICY")
    calibration.save(options.export / "calibration.json", replace=True)
    loop.write_hashes(options.export)
    print(f"{calibration}\nNone of {len(verdicts):,} clean and spoiled same-eye pairs conflicts.")
    check_left_out(options.data, strangers)


if __name__ == "__main__":
    main()
