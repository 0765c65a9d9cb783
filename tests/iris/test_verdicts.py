from dataclasses import replace
from itertools import combinations

import cv2
import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgeiris
from edgeiris import Template, compare, compare_bodies, enroll
from edgeiris.iris.calibration import Calibration, packaged_calibration
from edgeiris.iris.matching import SHARED_BITS_PRIOR
from edgeiris.iris.template import pack_planes
from edgeiris.synthetic import Conditions, capture
from tests.support import FRESH, eye, template

LIVING = {"origin": "living", "hours_since_death": None}


def body(right=None, left=None, seed=0):
    return [(side, template(identity, seed)) for side, identity in (("right", right), ("left", left)) if identity]


def test_the_same_eye_is_consistent_and_others_never_are():
    assert {compare(template(n), template(n, 1)).verdict for n in range(1, 9)} == {"consistent"}
    verdicts = [compare(template(a), template(b)).verdict for a, b in combinations(range(1, 9), 2)]
    assert "consistent" not in verdicts
    assert verdicts.count("conflict") > 0.7 * len(verdicts)


@pytest.mark.parametrize(("turns", "degrees"), [(0, 0), (-1, 90), (2, 180), (1, -90)])
def test_rotation_is_found_over_the_full_circle(turns, degrees):
    result = compare(template(1), enroll(np.rot90(eye(1), turns)))
    assert result.verdict == "consistent"
    assert abs((result.rotation_degrees - degrees + 180) % 360 - 180) < 1.5


def test_the_matcher_agrees_with_plain_counting():
    (code, mask), (other_code, other_mask) = template(1).planes, template(1, 1).planes
    shared = np.array([np.roll(mask, n, 1) & other_mask for n in range(128)])
    differing = (shared & np.array([np.roll(code, n, 1) != other_code for n in range(128)])).sum((1, 2))
    best = np.argmax((shared.sum((1, 2)) - 2 * differing) / np.sqrt(shared.sum((1, 2)) + SHARED_BITS_PRIOR))
    result = compare(template(1), template(1, 1))
    assert (result.shared_bits, result.differing_bits) == (shared[best].sum(), differing[best])
    assert result.distance == pytest.approx(compare(template(1, 1), template(1)).distance)


@pytest.mark.parametrize(
    "unknown",
    [
        {"spectrum": None},
        {"spectrum": "visible"},
        {"origin": None},
        {"hours_since_death": None},
        {"hours_since_death": 47},
    ],
)
def test_unknowns_rule_out_a_conflict_and_take_the_strictest_threshold(unknown):
    a, b, calibration = template(1), template(2), packaged_calibration()
    assert compare(a, b).verdict == "conflict"
    assert compare(a, replace(b, **unknown)).verdict == "inconclusive"
    assert calibration.threshold(a, replace(b, **unknown), 1) == calibration.threshold(a, replace(b, **LIVING), 1)


def test_the_threshold_tightens_with_the_gallery_and_for_dead_against_living():
    a, threshold = template(1), packaged_calibration().threshold
    assert threshold(a, a, 1) < threshold(a, a, 1000) < threshold(a, a, 10**6)
    assert threshold(a, a, 1) < threshold(a, replace(a, **LIVING), 1)


@pytest.mark.parametrize("tail_score", [4, 9])
def test_thresholds_fitted_to_the_released_scores_can_only_tighten(tmp_path, tail_score):
    a, packaged = template(1), packaged_calibration()
    released = msgspec.structs.asdict(packaged) | {"tail_score": tail_score, "conflict_hours": 12}
    del released["looks"]
    (tmp_path / "fit.json").write_bytes(msgspec.json.encode(released))
    loaded = Calibration.load(tmp_path / "fit.json")
    gain = loaded.threshold(a, a, 1000) - packaged.threshold(a, a, 1000)
    assert (gain, loaded.conflict_hours) == (pytest.approx(max(0, tail_score - packaged.tail_score)), 12)


def test_results_say_what_is_extrapolated_and_what_crosses_spectra():
    same, different = (
        compare(template(1), replace(template(1, 1), spectrum="visible")),
        compare(template(1), template(2)),
    )
    assert (same.cross_spectrum, same.extrapolated, same.false_match_chance < 1e-9) == (True, True, True)
    assert (different.cross_spectrum, different.extrapolated, different.false_match_chance > 1e-3) == (
        False,
        False,
        True,
    )


@pytest.mark.parametrize("columns", [0, 6])
def test_too_few_shared_bits_are_inconclusive(columns):
    planes = template(1).planes.copy()
    planes[1, :, columns:] = False
    assert compare(template(1), replace(template(1), bits=pack_planes(planes))).verdict == "inconclusive"


@pytest.mark.parametrize(
    "change", [{"blur": 3}, {"blur": 7}, {"decay": 0.6}, {"decay": 0.9}, {"opening": 0}, {"dilation": 0.68}]
)
def test_a_spoiled_capture_of_the_same_eye_never_conflicts(change):
    for identity in range(1, 5):
        spoiled = enroll(capture(identity, replace(Conditions.postmortem(identity), **change)), **FRESH)
        assert compare(template(identity), spoiled).verdict != "conflict"


def test_a_mirror_image_is_inconclusive():
    results = [compare(template(n), enroll(cv2.flip(eye(n, 1), 1), **FRESH)) for n in range(1, 5)]
    assert {result.verdict for result in results} == {"inconclusive"}
    assert any("mirror" in result.reason for result in results)


def test_templates_of_different_encoders_are_never_compared():
    with pytest.raises(edgeiris.EncoderMismatchError, match="enrol it again"):
        compare(template(1), replace(template(1), encoder="00000000"))


def test_bodies_match_by_either_eye_on_either_side():
    assert compare_bodies(body(1, 2), body(1, 2, seed=1)).verdict == "consistent"
    assert compare_bodies(body(1, 2), body(left=2, seed=1)).verdict == "consistent"
    swapped = compare_bodies(body(1, 2), body(2, 1, seed=1))
    assert (swapped.verdict, swapped.sides_swapped) == ("consistent", True)


def test_bodies_conflict_only_with_both_eyes_of_both():
    assert compare_bodies(body(1, 2), body(3, 4)).verdict == "conflict"
    one_eye_twice = [("right", template(3)), ("left", template(3, 1))]
    sides_unknown = [(None, template(3)), (None, template(4))]
    for other in (body(3), body(left=4), [], one_eye_twice, sides_unknown):
        assert compare_bodies(body(1, 2), other).verdict == "inconclusive"


def test_a_mirrored_body_does_not_conflict_with_itself():
    mirrored = [(side, enroll(cv2.flip(eye(n, 1), 1), **FRESH)) for side, n in (("right", 2), ("left", 1))]
    assert compare_bodies(body(1, 2), mirrored).verdict == "inconclusive"


def test_a_poor_eye_blocks_a_conflict_until_it_is_retaken():
    poor = [("right", template(3)), ("left", replace(template(4, 1), clarity=0))]
    assert compare_bodies(body(1, 2), poor).verdict == "inconclusive"
    assert compare_bodies(body(1, 2), [*poor, ("left", template(4))]).verdict == "conflict"


@pytest.mark.parametrize(
    "wrong",
    [
        {"spectrum": "NIR"},
        {"origin": "dead"},
        {"hours_since_death": -1},
        {"hours_since_death": float("nan")},
        {"hours_since_death": "3"},
        {"origin": "living", "hours_since_death": 2},
    ],
)
def test_impossible_circumstances_are_refused(wrong):
    with pytest.raises(edgeiris.EdgeIrisError):
        enroll(eye(1), **wrong)


@given(
    st.binary(min_size=1024, max_size=1024), st.sampled_from([None, "nir", "visible"]), st.none() | st.floats(0, 1000)
)
def test_a_template_survives_its_bytes(bits, spectrum, hours):
    made = Template(bits, "0123abcd", 7, 40, spectrum, "postmortem", hours)
    assert len(made.to_bytes()) <= 1200
    assert Template.from_bytes(made.to_bytes()) == made


@given(st.integers(0, 1047), st.integers(1, 255))
def test_a_damaged_template_is_refused(place, change):
    data = bytearray(template(1).to_bytes())
    data[place] ^= change
    for damaged in (bytes(data), template(1).to_bytes()[:place]):
        with pytest.raises(edgeiris.FormatError):
            Template.from_bytes(damaged)
