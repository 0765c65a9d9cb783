from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from edgeiris.evaluation.fitting import fit_tail
from edgeiris.evaluation.rates import Curve, measure
from edgeiris.evaluation.scoring import FAILED, Sample, Scores
from edgeiris.images import encode_png, read_image
from edgeiris.iris.calibration import packaged_calibration
from tests.folders import lay_out
from tests.support import refusal, run, run_json


@pytest.mark.parametrize("decimals", [0, 1, 6], ids=["many ties", "some ties", "no ties"])
def test_the_curve_agrees_with_scikit_learn(decimals):
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal(3, 1.5, 500).round(decimals), rng.normal(0, 1, 20_000).round(decimals)
    false_matches, hits, _ = roc_curve([1] * 500 + [0] * 20_000, [*genuine, *impostor], drop_intermediate=False)
    curve = Curve.of(genuine, impostor)
    assert curve.eer == pytest.approx(np.maximum(false_matches, 1 - hits).min())
    for rate in (0, 1e-4, 1e-3, 0.05):
        assert curve.misses_at(rate) == pytest.approx(1 - hits[false_matches <= rate].max())


def test_a_failed_image_is_a_miss_at_every_threshold():
    assert Curve.of(np.array([9, 9, 9, FAILED]), np.zeros(10)).misses_at(1) == 0.25


def test_intervals_come_from_subjects_not_pairs():
    """All misses are one person's, so a resample without that person has none."""
    samples = [Sample(Path(), f"{person}_{side}") for person in range(10) for side in "LR" for _ in range(10)]
    eyes = np.arange(200) // 10
    matrix = np.where(
        (eyes[:, None] == eyes) & (eyes > 1),
        20,
        -np.abs(np.subtract.outer(eyes, eyes + 0.0)) * (eyes[:, None] != eyes) - 99 * (eyes[:, None] == eyes),
    )
    rates = measure(Scores(samples, matrix))
    misses = rates.misses_at_false_match_rate["1e-02"]
    assert (rates.subjects, misses.value, misses.low, misses.high >= 0.25) == (10, pytest.approx(0.1), 0, True)
    assert rates.rank_1.value == pytest.approx(0.9)


def test_the_fitted_tail_recovers_a_known_one():
    fitted = fit_tail(np.random.default_rng(0).exponential(0.4, 10**6), packaged_calibration())
    assert fitted.score_at(1e-8) == pytest.approx(0.4 * np.log(1e8), rel=0.05)
    assert fitted.false_match_chance(fitted.score_at(1e-8), 1000) == pytest.approx(1e-5, rel=1e-3)


def test_evaluate_reports_rates_failures_and_plots(tmp_path):
    folder = lay_out(tmp_path / "eyes", {f"{n // 2}_{'LR'[n % 2]}": [(n + 1, 0), (n + 1, 1)] for n in range(6)})
    report = run_json("evaluate", folder)
    assert (report["subjects"], report["same_eye_pairs"], report["eer"]["value"], report["rank_1"]["value"]) == (
        3,
        6,
        0,
        1,
    )
    (folder / "0_L" / "blank.png").write_bytes(encode_png(np.zeros((480, 640), np.uint8)))
    (folder / "0_R" / "broken.png").write_bytes(b"no")
    shown = run("evaluate", folder, cwd=tmp_path)
    assert "equal error rate: 40.000%" in shown.stdout
    assert ("blank.png" in shown.stdout, "broken.png" in shown.stdout, "Enrolling" in shown.stderr) == (
        True,
        True,
        True,
    )
    drawn = {path.name: read_image(path).std() > 10 for path in (tmp_path / "evaluation").iterdir()}
    assert drawn == {"det.png": True, "scores.png": True}


def test_evaluate_refuses_what_it_cannot_measure(tmp_path):
    lay_out(tmp_path, {"a": [(1, 0)]})
    assert "two usable images of one eye" in run("evaluate", tmp_path, status=1).stderr
    assert "is in no eye's folder" in refusal("evaluate", tmp_path / "a")
