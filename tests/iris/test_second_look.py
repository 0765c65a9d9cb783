"""Eyes that are lit alike, turned away, stretched, mirrored or behind a printed lens."""

from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest

import edgeiris
from edgeiris import Index, Segmentation, Template, assess, compare, compare_bodies, enroll, segment
from edgeiris.iris import enrolment
from edgeiris.iris.looks import first_look, probe_of
from edgeiris.iris.template import COLUMNS, pack_planes
from edgeiris.synthetic.lenses import add_printed_lens
from tests.cases.truth import faint, made_up
from tests.support import FRESH, eye, stretched, template
from tools.spoiled_pairs import painted, stored
from tools.strangers import unrelated
from tools.warps import foreshortened

PHOTOGRAPH = {"spectrum": "visible", "origin": "living"}


def under_a_lens(identity, seed, pattern, opacity=0.5):
    lens = painted(lambda scene, _: add_printed_lens(scene, np.random.default_rng(pattern), opacity))
    return lens(image := eye(identity, seed), segment(image), np.random.default_rng(0))


def test_one_lamp_does_not_make_strangers_alike():
    def lit(identity):
        code, mask = template(identity).planes.copy()
        code[::3] = np.arange(COLUMNS) < COLUMNS // 2  # A third of the wavelets see only the lamp's side.
        return replace(template(identity), bits=pack_planes(np.stack([code, mask])))

    results = [compare(lit(a), lit(b)) for a, b in combinations(range(1, 6), 2)]
    assert "consistent" not in {result.verdict for result in results}
    assert compare(lit(1), lit(1)).verdict == "consistent"


@pytest.mark.parametrize(("degrees", "axis"), [(40, 0), (50, 1), (55, 2), (60, 2.6)])
def test_an_eye_seen_from_the_side_matches_and_proves_no_conflict(degrees, axis):
    image = foreshortened(eye(1, 1), degrees, np.exp(1j * axis))
    slanted = Template.from_bytes(enroll(image, **FRESH).to_bytes())
    assert compare(template(1), slanted, comparisons=10**6).verdict == "consistent"
    assert compare(template(2), slanted).verdict == "inconclusive"
    assert assess(image).slant_degrees == pytest.approx(degrees, abs=4)
    assert "face the eye squarely" in assess(image).advice


@pytest.mark.parametrize("power", [0.6, 1.25, 1.6])
def test_a_stretched_iris_matches_with_or_without_its_image(power):
    fresh = enroll(stretched(1, power), **FRESH)
    for a, b in ((fresh, stored(template(1))), (stored(fresh), template(1)), (stored(fresh), stored(template(1)))):
        assert compare(a, b).verdict == "consistent"
    assert compare(fresh, stored(template(2))).verdict != "consistent"


def test_an_image_reaches_further_than_its_code():
    fresh, known = enroll(stretched(1, 2), **FRESH), stored(template(1))
    assert first_look(fresh, known).score < 6
    assert [compare(probe, known).verdict for probe in (fresh, stored(fresh))] == ["consistent", "inconclusive"]
    assert compare(known, fresh).score == compare(fresh, known).score


def test_the_alignment_follows_the_stretch():
    shifts = [
        probe_of(enroll(stretched(1, power))).align(template(1).words).shifts.mean() for power in (0.8, 1, 1 / 0.8)
    ]
    assert shifts[0] < -0.03 < shifts[1] < 0.03 < shifts[2]


def test_a_search_takes_the_second_look_at_its_short_list():
    index, fresh = Index(), enroll(stretched(1, 1.3), **FRESH)
    for n, stranger in enumerate([template(1), *unrelated([template(n) for n in range(7, 12)], 500)]):
        index.add(str(n), stranger)
    best = index.search(fresh)[0]
    assert (best.key, best.verdict) == ("0", "consistent")
    assert best.score > first_look(fresh, template(1)).score + 5


def test_two_images_give_one_result_in_either_order():
    a, b = template(1), enroll(stretched(1, 2), **FRESH)
    one, other = compare(a, b), compare(b, a)
    assert (one.verdict, one.distance) == ("consistent", pytest.approx(other.distance))
    assert compare(a, stored(b)).distance != pytest.approx(compare(b, stored(a)).distance)


def test_a_misshapen_pupil_rules_out_a_conflict():
    found, angles = segment(image := eye(1)), np.linspace(0, 2 * np.pi, 16, endpoint=False)
    pupil = found.pupil.centre + found.pupil.radius * (1 + 0.08 * np.cos(3 * angles)) * np.exp(1j * angles)
    outlines = Segmentation.corrected([(p.real, p.imag) for p in pupil], found.iris, found.mask)
    bent = Template.from_bytes(enroll(image, segmentation=outlines, **FRESH).to_bytes())
    assert compare(template(1), template(2)).verdict == "conflict"
    assert "misshapen" in compare(bent, template(2)).reason


def test_a_mirrored_photograph_is_found_and_marked():
    photograph, index = enroll(cv2.flip(eye(1, 1), 1), **PHOTOGRAPH), Index()
    for n in range(1, 30):
        index.add(str(n), template(1 + n % 8))
    for result in (compare(photograph, stored(template(1))), index.search(photograph)[0]):
        assert (result.verdict, result.mirrored, "mirrored" in result.reason) == ("consistent", True, True)
        assert abs(result.rotation_degrees) == pytest.approx(
            abs(compare(template(1, 1), template(1)).rotation_degrees), abs=4
        )
    assert not compare(enroll(eye(1, 1), **PHOTOGRAPH), template(1)).mirrored


@pytest.mark.parametrize("pattern", range(4))
def test_a_patterned_lens_is_reported_and_its_wearer_still_matches(pattern):
    image = under_a_lens(1, 1, pattern)
    assert assess(image).advice[0] == "remove the patterned contact lens"
    assert compare(enroll(image, **FRESH), template(1)).verdict == "consistent"
    assert compare(enroll(image), enroll(under_a_lens(2, 1, pattern))).verdict == "inconclusive"


def test_a_match_that_lies_only_where_a_lens_would_is_not_enough(monkeypatch):
    monkeypatch.setattr(enrolment, "WORN_LOGIT", np.inf)
    results = [compare(*(enroll(under_a_lens(n, 0, pattern, 0.3)) for n in (1, 2))) for pattern in range(4)]
    assert {result.verdict for result in results} == {"inconclusive"}
    assert any("contact lenses" in result.reason for result in results)


@pytest.mark.parametrize(("dilation", "verdict"), [(20, "consistent"), (50, "inconclusive")])
def test_a_wide_pupil_pushes_more_rings_under_where_a_lens_would_lie(dilation, verdict):
    one, other = (replace(made_up(n, "right").made, dilation=dilation) for n in (0, 1))
    planes = np.where(np.arange(32)[:, None] % 8 == 0, other.planes, one.planes)
    assert compare(one, replace(other, bits=pack_planes(planes))).verdict == verdict


def test_two_near_misses_add_up_but_one_eye_twice_does_not():
    known = [(side, made_up(0, side).made) for side in ("right", "left")]
    right, left = ((side, faint(0, side).made) for side in ("right", "left"))
    assert compare_bodies([right], known).verdict == compare_bodies([left], known).verdict == "inconclusive"
    both = compare_bodies([right, left], known)
    assert (both.verdict, both.rests_on) == ("consistent", ((0, 0), (1, 1)))
    assert compare_bodies([right, ("left", right[1])], [known[0], ("left", known[0][1])]).verdict == "inconclusive"
    assert compare_bodies([right, left], known, comparisons=10**7).verdict == "inconclusive"


def test_the_odds_count_every_capture_and_body():
    one, other = [("right", faint(0, "right").made)], [("right", made_up(0, "right").made)]
    alone = compare_bodies(one, other).false_match_chance
    assert compare_bodies(one * 2, other, comparisons=50).false_match_chance == pytest.approx(100 * alone, rel=0.01)
    with pytest.raises(edgeiris.EdgeIrisError, match="comparisons must be 1 or more"):
        compare_bodies(one, other, comparisons=0)
