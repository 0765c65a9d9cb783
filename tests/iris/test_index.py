from dataclasses import replace

import numpy as np
import pytest

import edgeiris
from edgeiris import Index, compare
from edgeiris.iris import index as index_module
from edgeiris.iris.matching import rotations, screen
from edgeiris.iris.rows import BLOCK_ROWS
from edgeiris.iris.template import COLUMNS, pack_planes
from tests.support import template
from tools.spoiled_pairs import stored
from tools.strangers import unrelated


def filled(index):
    for n in range(1, 7):
        index.add(f"PM-{n}", template(n))
    return index


def strangers(count):
    return unrelated([template(n) for n in range(7, 12)], count)


def test_search_ranks_keys_with_the_fields_of_a_comparison():
    found = filled(Index()).search(template(3, 1), top=4)
    assert [candidate.verdict == "consistent" for candidate in found] == [True, False, False, False]
    assert [candidate.distance for candidate in found] == sorted(candidate.distance for candidate in found)
    assert vars(found[0]) == vars(compare(template(3, 1), stored(template(3)), comparisons=6)) | {"key": "PM-3"}


def test_a_key_holds_several_templates_and_appears_once():
    index = filled(Index())
    for seed in range(1, 4):
        index.add("PM-3", template(3, seed))
    assert len({candidate.key for candidate in index.search(template(3))}) == len(index.search(template(3))) == 6
    index.forget("PM-3")
    assert len(index) == 5
    assert sorted(candidate.key for candidate in index.search(template(3))) == ["PM-1", "PM-2", "PM-4", "PM-5", "PM-6"]


def test_other_encoders_are_left_out_and_counted():
    index = filled(Index())
    index.add("old", replace(template(1), encoder="00000000"))
    found = index.search(template(1))
    assert (found.searched, found.left_out, len(found)) == (6, 1, 6)


def test_an_empty_index_finds_nothing():
    assert Index().search(template(1)) == []


@pytest.mark.parametrize("key", ["", " a\0/../#+ ", "遺体-7", "x" * 200])
def test_keys_come_back_verbatim(key):
    index = Index()
    index.add(key, template(1))
    assert index.search(template(1))[0].key == key


@pytest.mark.parametrize(
    "misuse",
    [
        lambda i: i.add("x" * 201, template(1)),
        lambda i: i.add(7, template(1)),
        lambda i: i.add("a", b"x"),
        lambda i: i.search(template(1), 0),
    ],
)
def test_misuse_is_refused(misuse):
    with pytest.raises(edgeiris.EdgeIrisError):
        misuse(Index())


def test_a_mapped_index_keeps_what_was_saved_and_wipes_what_is_forgotten(tmp_path):
    index = filled(Index(tmp_path))
    index.forget("PM-2")
    index.save("so far")
    index.add("unsaved", template(7))
    again = Index(tmp_path)
    assert (len(again), again.mark, again.search(template(5, 1))[0].key) == (5, "so far", "PM-5")
    assert [template(n).bits in (tmp_path / "index.rows").read_bytes() for n in (1, 2, 3)] == [True, False, True]
    (tmp_path / "index.rows").write_bytes(b"")
    with pytest.raises(edgeiris.FormatError, match="cut short"):
        Index(tmp_path)


def test_screening_finds_what_the_exhaustive_search_does():
    index, others = Index(), list(strangers(500))
    for n in range(BLOCK_ROWS + 500):
        index.add(str(n), others[n % len(others)])
    assert len(filled(index)) > index_module.SCREEN_FROM
    for n in range(1, 7):
        screened, exhaustive = (index.search(template(n, 1), exhaustive=flag) for flag in (False, True))
        assert (screened[0].key, screened[0].verdict, len(screened)) == (f"PM-{n}", "consistent", 10)
        assert screened[0] == exhaustive[0]


def test_all_against_all_finds_each_pair_once():
    index, counted = filled(Index()), []
    for n, stranger in enumerate(strangers(1100)):
        index.add(str(n), stranger)
    index.add("again-2", template(2, 1))
    index.add("again-5", template(5, 1))
    pairs = [(key, other.key) for key, other in index.consistent_pairs(progress=counted.append)]
    assert pairs == [("again-2", "PM-2"), ("again-5", "PM-5")]
    assert sum(counted) == len(index) * (len(index) - 1) // 2


def test_screening_sees_a_match_equally_well_at_every_rotation():
    eye = template(1)
    turned = [replace(eye, bits=pack_planes(np.roll(eye.planes, turn, axis=2))).words for turn in range(COLUMNS)]
    scores = screen(rotations(eye.words), np.array(turned))
    assert scores.min() > 0.9 * scores.max()
