import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeiris.cases.casebook import Casebook
from edgeiris.cases.facts import Fact
from edgeiris.cases.in_force import withdrawn_among
from edgeiris.cases.mends import hours_in
from edgeiris.cases.numbers import key_of, likeness_of
from edgeiris.cases.sheet import Sheet
from edgeiris.errors import InvalidValueError
from edgeiris.records.events import Withdrawal
from tests.incident import Incident


@given(st.text())
def test_a_key_is_its_own_key_and_ignores_case_and_blanks(number):
    assert key_of(key_of(number)) == key_of(number) == key_of(f" {number.lower()}\t")
    assert likeness_of(key_of(number)) == likeness_of(number)


@pytest.mark.parametrize(("a", "b"), [("PM-007", "pm 7"), ("PM-33-000123", "PM33/123"), ("A-0", "a-000")])
def test_near_misses_are_alike_but_not_one(a, b):
    assert (likeness_of(a) == likeness_of(b), key_of(a) == key_of(b)) == (True, False)


@pytest.mark.parametrize(("text", "hours"), [("12", 12), (" 12,5 ", 12.5), ("0", 0), ("Unknown", None), ("", None)])
def test_hours_are_read_as_typed(text, hours):
    assert hours_in(text) == hours


@pytest.mark.parametrize("text", ["1,200", "nan", "inf", "-1", "two days"])
def test_unclear_hours_are_refused(text):
    with pytest.raises(InvalidValueError, match="must be a number"):
        hours_in(text)


@pytest.mark.parametrize("depth", [1, 2, 3, 3001])
def test_each_withdrawal_undoes_the_one_before(depth):
    facts = [Fact(str(n + 1), "a", None, Withdrawal("PM-1", str(n), "")) for n in range(depth)]
    assert ("0" in withdrawn_among(facts)) == depth % 2


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    with Incident(tmp_path_factory.mktemp("incident")) as incident:
        a, b = incident.kit("a"), incident.kit("b")
        a.visit("PM-1", 1, 2), a.visit("pm-1", 5, 6), a.scan("EI:REFILE:PM-2", "EI:UNDO", "EI:REFILE:PM-3")
        b.visit("PM-1", 7, 8), b.visit("PM-4", 1, seed=1), incident.sync(a, b)
        return incident.book("PM-1")


@given(st.data())
def test_the_order_of_arrival_and_repeats_make_no_difference(book, data):
    shuffled = Casebook(data.draw(st.permutations(book.facts * 2)), book.calibration)
    assert [Sheet.of(shuffled, case) for case in shuffled.cases] == [Sheet.of(book, case) for case in book.cases]
    assert {finding.kind for finding in shuffled.open_findings()} == {"two people", "two numbers"}
