from dataclasses import replace

import cv2
import numpy as np
import pytest

import edgeiris
from edgeiris import runtime
from edgeiris.iris.contour import Contour, even_angles
from edgeiris.iris.sampling import grid
from edgeiris.synthetic import Conditions, capture, draw_eye, effects
from edgeiris.synthetic.not_eyes import NOT_EYES
from edgeiris.synthetic.scene import quantised
from tests.support import eye, template


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize("degrees", [0, 50, 90, 180, 260])
def test_contours_and_mask_fit_at_any_angle(degrees):
    scene = draw_eye(3, replace(Conditions.postmortem(degrees), rotation_degrees=degrees))
    found = edgeiris.segment(quantised(scene.pixels))
    assert found.mask.dtype == bool
    assert iou(found.mask, scene.visible > 0.5) > 0.93
    assert np.abs(scene.pupil.distance(found.pupil.points(even_angles(64)))).mean() < 1
    assert np.abs(scene.iris.distance(found.iris.points(even_angles(64)))).mean() < 2.5


@pytest.mark.parametrize("identity", range(1, 5))
def test_an_iris_nearly_as_dark_as_its_pupil_is_found(identity):
    scene = draw_eye(identity, Conditions.living(identity))
    image, pupil = quantised(scene.pixels), scene.pupil.distance(grid(scene.pixels.shape)) < -2
    tones = np.median(image[pupil]), np.median(image[scene.visible > 0.5])
    found = edgeiris.segment(np.interp(image, [0, *tones, tones[1] + 40, 255], [10, 22, 32, 42, 230]).astype(np.uint8))
    assert found.mask[pupil].mean() < 0.01
    assert iou(found.mask, scene.visible > 0.5) > 0.8


def test_an_oval_pupil_is_followed():
    scene = draw_eye(5, Conditions(opening=1.2, glints=0))
    stretched = cv2.resize(quantised(scene.pixels), None, fx=1.2, fy=1)
    radii = edgeiris.segment(stretched).pupil.radii(np.array([0, np.pi / 2]))
    truth = scene.pupil.radii(np.array([0, np.pi / 2]))
    assert radii[0] / radii[1] == pytest.approx(1.2 * truth[0] / truth[1], abs=0.04)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda scene, rng: effects.add_glints(scene, rng, 12, 0.5),
        lambda scene, rng: effects.add_retractor(scene, rng, scene.iris.centre + 60, 1),
        lambda scene, rng: effects.add_haze(scene, rng, 1.0),
        lambda scene, rng: effects.add_wrinkles(scene, rng, 1.0),
        lambda scene, rng: effects.add_lashes(
            scene, rng, scene.iris.centre - 110j + np.arange(-30, 30), np.full(60, 70j)
        ),
    ],
    ids=["glints", "retractor", "opaque cornea", "wrinkles", "lashes"],
)
def test_the_mask_leaves_out_what_hides_the_iris(spoil):
    scene = draw_eye(4, Conditions(opening=1.2, glints=0))
    clear = scene.visible > 0.99
    spoil(scene, np.random.default_rng(1))
    hidden = clear & (scene.visible < 0.01)
    assert hidden.sum() > 200
    assert edgeiris.segment(quantised(scene.pixels)).mask[hidden].mean() < 0.35


@pytest.mark.parametrize(("across", "frame"), [(100, (480, 640)), (100, (2400, 3200)), (1500, (3000, 4000))])
def test_small_and_large_irises_match_the_usual_size(across, frame):
    scene = draw_eye(1, Conditions(seed=7))
    scale = across / 2 / scene.iris.radius
    scaled = cv2.resize(quantised(scene.pixels), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[
        : frame[0], : frame[1]
    ]
    spare = [(spare // 4, spare - spare // 4) for spare in np.subtract(frame, scaled.shape)]
    image = np.pad(scaled, spare, constant_values=130)
    assert edgeiris.compare(edgeiris.enroll(image), template(1)).verdict == "consistent"


@pytest.mark.parametrize("draw", NOT_EYES)
def test_frames_with_no_eye_are_refused(draw):
    rng = np.random.default_rng(2)
    for _ in range(4):
        with pytest.raises(edgeiris.NoIrisError):
            edgeiris.enroll(quantised(draw(rng, (480, 640))))


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (40, 40), (1, 40_000)])
def test_odd_shapes_are_refused_cleanly(shape):
    with pytest.raises(edgeiris.NoIrisError):
        edgeiris.segment(np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8))


def test_corrected_outlines_mend_a_bad_enrolment():
    scene = draw_eye(1, Conditions.postmortem(9))
    image = quantised(scene.pixels)

    def verdict(shift):
        pupil, iris = (line.points(even_angles(8)) + shift for line in (scene.pupil, scene.iris))
        clicks = (np.stack([points.real, points.imag], axis=1).tolist() for points in (pupil, iris))
        corrected = edgeiris.Segmentation.corrected(*clicks, scene.visible > 0.5)
        return edgeiris.compare(edgeiris.enroll(image, segmentation=corrected), template(1)).verdict

    assert (verdict(25), verdict(0)) == ("inconclusive", "consistent")


def test_a_painted_mask_removes_bits():
    found = edgeiris.segment(eye(1))
    half = found.mask & (grid(found.shape).real < found.pupil.centre.real)
    painted = edgeiris.enroll(eye(1), segmentation=edgeiris.Segmentation.corrected(found.pupil, found.iris, half))
    assert 0.35 < painted.usable_bits / template(1).usable_bits < 0.65


@pytest.mark.parametrize(
    "pupil", [[(0, 0), (1, 1)], [(0, 0), (1, 1), (2, 2)], [(0, np.nan)] * 3, Contour(300 + 200j, 150)]
)
def test_impossible_outlines_are_refused(pupil):
    with pytest.raises(edgeiris.EdgeIrisError):
        edgeiris.Segmentation.corrected(pupil, Contour(300 + 200j, 100), np.ones((480, 640)))


def test_the_tflite_segmenter_agrees_with_the_onnx_one(monkeypatch):
    expected = [edgeiris.segment(eye(n)).mask for n in range(1, 6)]
    monkeypatch.setattr(runtime, "_segmenter", "tflite")
    monkeypatch.setattr(runtime, "run_model", None)
    assert min(iou(edgeiris.segment(eye(n)).mask, mask) for n, mask in enumerate(expected, start=1)) >= 0.98


def test_an_altered_model_is_refused(monkeypatch, tmp_path):
    (tmp_path / "encoder.onnx").write_bytes(runtime.read_model("encoder.onnx")[:-1] + b"?")
    monkeypatch.setattr(runtime, "MODELS", tmp_path)
    with pytest.raises(edgeiris.EdgeIrisError, match="does not match its hash"):
        runtime.read_model("encoder.onnx")


def test_synthetic_captures_repeat_exactly_and_differ_by_seed():
    assert np.array_equal(capture(1, Conditions.living(1)), capture(1, Conditions.living(1)))
    assert not np.array_equal(capture(1, Conditions.living(1)), capture(1, Conditions.living(2)))


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"opening": 0.1}, "open the lids"),
        ({"iris_radius": 60}, "move closer"),
        ({"shape": (260, 250)}, "centre the eye"),
        ({"blur": 4}, "hold steady and refocus; rinse a cloudy eye"),
    ],
)
def test_quality_turns_into_advice(change, advice):
    good = Conditions(seed=3, opening=1.1)
    assert edgeiris.assess(capture(2, good)).advice == []
    assert advice in edgeiris.assess(capture(2, replace(good, **change))).advice


def test_quality_metrics_follow_their_formulae():
    distance = np.abs(grid((480, 640)) - (320 + 240j))
    image = np.select([distance < 40, distance < 100], [20, 100], 180).astype(np.uint8)
    known = edgeiris.Segmentation.corrected(Contour(320 + 240j, 40), Contour(320 + 240j, 100), np.ones(image.shape))
    quality = edgeiris.assess(image, known)
    assert quality.iris_sclera_contrast == pytest.approx(100 * 80 / 240)
    assert quality.iris_pupil_contrast == pytest.approx(100 * 2 / 2.75)
    assert (quality.pupil_dilation, quality.concentricity, quality.margin_adequacy) == (40, 100, 100)
    assert (quality.usable_area, quality.pupil_circularity) == pytest.approx((100, 100))
    shares = np.bincount(image.ravel())[[20, 100, 180]] / image.size
    assert quality.grey_scale_utilisation == pytest.approx(-(shares * np.log2(shares)).sum(), rel=1e-4)
    assert edgeiris.assess(cv2.GaussianBlur(image, (0, 0), 3), known).sharpness < quality.sharpness / 10
