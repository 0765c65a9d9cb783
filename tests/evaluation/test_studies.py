import csv
import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from edgeiris import Calibration
from edgeiris.errors import EdgeIrisError
from edgeiris.evaluation import classic_codes
from edgeiris.evaluation.collection import read_collection
from edgeiris.evaluation.fidelity import ms_ssim
from edgeiris.evaluation.matchers import CLASSICS
from edgeiris.evaluation.outlines import from_mask_file, hough_circles
from edgeiris.evaluation.standard_codecs import STANDARD_CODECS
from edgeiris.images import encode_png
from edgeiris.iris.segmentation import segment
from edgeiris.kit.daemon import Daemon
from edgeiris.synthetic import Conditions, draw_eye
from edgeiris.synthetic.scene import quantised
from tests.folders import lay_out
from tests.support import eye, program, run, run_json

LIST = "file,subject,eye,spectrum,hours\na/0.png,7,left,nir,5.5\na/1.png,7,left,visible,6\na/2.png,7,left,nir,30\n"


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    run("study", "synthetic-series", folder := tmp_path_factory.mktemp("series"), "--subjects", 4)
    return folder


@pytest.fixture
def listed(tmp_path):
    lay_out(tmp_path, {"a": [(1, 0), (1, 1), (1, 2)]})

    def read(text):
        (tmp_path / "list.csv").write_text(text)
        return read_collection(tmp_path, None, None, None, "nir")

    return read


def test_the_postmortem_study_on_a_synthetic_series(series, tmp_path, incident):
    rng, rows = np.random.default_rng(0), list(csv.DictReader((series / "list.csv").open()))
    pairs = [(a, b, rng.normal(2 * (a["subject"] != b["subject"]))) for a, b in combinations(rows, 2)]
    (tmp_path / "Vendor.csv").write_text(
        "a,b,distance\n" + "".join(f"{a['file']},{b['file']},{d:.4f}\n" for a, b, d in pairs)
    )
    report = run_json(
        "study",
        "postmortem",
        series,
        "-o",
        tmp_path,
        "--scores",
        tmp_path / "Vendor.csv",
        "--fit",
        tmp_path / "fit.json",
    )
    page = (tmp_path / "report.html").read_text()
    assert (
        report == json.loads((tmp_path / "report.json").read_text()),
        "SYNTHETIC" in page,
        page.count("<img") > 10,
    ) == (True,) * 3

    short = {(row["light"], row["matcher"]): row for row in report["short_term"]}
    assert len(short) == 3 * 5
    assert short["near-infrared", "edgeiris"]["eer_per_cent"] == 0
    first = [
        (a["subject"] == b["subject"], -d)
        for a, b, d in pairs
        if a["hours"] == b["hours"] == "6" and a["spectrum"] != b["spectrum"]
    ]
    false_matches, hits, _ = roc_curve(*zip(*first, strict=True), drop_intermediate=False)
    assert short["across the two", "Vendor (imported)"]["eer_per_cent"] == pytest.approx(
        100 * np.maximum(false_matches, 1 - hits).min()
    )
    assert report["long_term"][0]["latest_correct_match_by_hours_since_death"] >= 250
    assert [len(report[key]) for key in ("open_set", "segmentation", "worst", "quality")] == [5, 3 * 4, 2, 2 * 2]
    assert report["open_set"][-1]["pairs_of_dead_and_living"] == (4 * 14) * (4 * 3)
    assert {row["corrected_failed"] for row in report["segmentation"]} == {0}
    assert [Path(row["first"]).parent == Path(row["second"]).parent for row in report["worst"]] == [False, True]

    fitted = Calibration.load(tmp_path / "fit.json")
    incident.gallery.change_settings(thresholds=str(tmp_path / "fit.json"))
    with Daemon(incident.config("a", thresholds=str(tmp_path / "fit.json"))) as kit:
        assert kit.recorder.known.calibration == type(incident.gallery)(incident.gallery.path).calibration == fitted
    assert (1000 < fitted.pairs < len(pairs), fitted.conflict_hours >= 250) == (True, True)


def test_with_no_list_file_names_give_the_round(tmp_path):
    for n in (1, 2):
        (tmp_path / f"000{n}_R").mkdir()
        for seed, name in enumerate(["1_1", "1_2", "3_1"]):
            (tmp_path / f"000{n}_R/{name}.png").write_bytes(encode_png(eye(n, seed)))
    report = run_json("study", "postmortem", tmp_path, "-o", tmp_path / "out")
    assert (report["long_term"][0]["latest_correct_match_by_acquisition_round"], report["open_set"]) == (3, [])
    assert any("by acquisition round" in note for note in report["notes"])


def test_hours_make_rounds_however_the_list_was_saved(listed):
    assert [(s.eye, s.spectrum, s.hours, s.round) for s in listed(LIST)] == [
        ("7 left", "nir", 5.5, 1),
        ("7 left", "visible", 6, 1),
        ("7 left", "nir", 30, 2),
    ]
    assert listed("Title\n\n" + LIST.replace(",", ";").replace("5.5", "5,5").upper()) == listed(LIST)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("30", '"1,000"', "thousands comma"),
        ("30", "", "no round to go by"),
        ("30", "2 days", "plain number"),
        ("visible", "", "nir or visible"),
        ("a/2", "a/9", "is not in"),
    ],
)
def test_an_unclear_list_is_refused(listed, old, new, message):
    with pytest.raises(EdgeIrisError, match=message):
        listed(LIST.replace(old, new))


@pytest.mark.parametrize("code", CLASSICS.values(), ids=list(CLASSICS))
def test_each_classic_code_tells_eyes_apart_at_any_angle(code):
    scores = classic_codes.similarities(
        [*(code(image, segment(image)) for image in (eye(1), eye(1, 1), eye(2), eye(3))), None]
    )
    assert scores[0, 1] > max(scores[0, 2], scores[1, 3], scores[2, 3]) + 0.1
    assert (scores[0, 0], scores[0, 4]) == (1, -np.inf)


def test_hough_circles_and_drawn_masks_give_the_true_outlines(tmp_path):
    scene = draw_eye(2, Conditions(opening=0.7))
    (tmp_path / "mask.png").write_bytes(encode_png(quantised(scene.visible)))
    for found in (hough_circles(quantised(scene.pixels)), from_mask_file(tmp_path / "mask.png", (480, 640))):
        for ours, truth in ((found.pupil, scene.pupil), (found.iris, scene.iris)):
            assert max(abs(ours.centre - truth.centre), abs(ours.radius - truth.radius)) < 5


def test_the_compression_study_sets_every_codec_side_by_side(tmp_path):
    program("x265"), program("ffmpeg")
    for n, seed in np.ndindex(2, 2):
        (path := tmp_path / f"eyes/{n}/{seed}.png").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_png(quantised(draw_eye(n, Conditions(seed, iris_radius=70, shape=(192, 224))).pixels)))
    report = run_json("study", "compression", tmp_path / "eyes", "--bpp", 0.6, "-o", tmp_path)
    rows = {row["codec"]: row for row in report["fidelity"][1:]}
    assert set(rows) >= {"DSSLIC", "DSSLIC as published", "JPEG", "JPEG 2000", "HEVC", "AV1", "EOIC"}
    for row in rows.values():
        assert (0.45 < row["actual_bpp"] <= 0.6, 0.95 < row["ms_ssim"] < 1, row["brisque"] > 0) == (True, True, True), (
            row
        )
    assert max(rows, key=lambda name: rows[name]["iris_psnr"]) == "DSSLIC"
    assert {row["eer_per_cent_automatic"] for row in report["recognition"]} == {0}
    assert [row["changed_bits_per_cent"] > 0 for row in report["recognition"]] == [False] + [True] * len(rows)
    assert any("LFBVS is left out" in note for note in report["notes"])


def test_a_codec_brackets_its_budget():
    under, over = STANDARD_CODECS["JPEG"].bracket(eye(1), 9000)
    assert len(under) <= 9000 < len(over) < 1.1 * len(under)


def test_ms_ssim_of_a_shifted_grey_level_is_its_luminance_term():
    dark, light = (np.full((200, 200), level, np.uint8) for level in (100, 120))
    assert ms_ssim(dark, light) == pytest.approx(((2 * 100 * 120 + 2.55**2) / (100**2 + 120**2 + 2.55**2)) ** 0.1333)
    assert ms_ssim(eye(1), eye(1)) == pytest.approx(1)
