import pytest

from checker import Checker


@pytest.mark.parametrize(
    ("ids", "complaint"),
    [([0, 1, 0, 1], "twice"), ([0, 1, 2], "in part"), ([0, 1, 4, 5], "no one"), ([2, 3], "lost")],
)
def test_it_catches_each_wrong_read(ids, complaint):
    with pytest.raises(AssertionError, match=complaint):
        Checker(size=2, tried={0, 1}).check_read(ids, required={0})


def test_a_commit_that_was_seen_must_stay():
    history = [["tried", 0], ["read begins", 0], ["read ends", 0, [0]], ["read begins", 1]]
    with pytest.raises(AssertionError, match="lost"):
        Checker(size=1).replay([*history, ["read ends", 1, []]])


@pytest.mark.parametrize(
    ("healthy", "held", "complaint"),
    [
        (True, {"a": 1}, "misplaced"),
        (True, {"a": 1, "b": 1, "c": 1}, "misplaced"),
        (True, {"a": 1, "b": 2}, "differ"),
        (False, {"a": 1, "b": 1}, "healthy"),
    ],
)
def test_it_catches_each_wrong_end(healthy, held, complaint):
    with pytest.raises(AssertionError, match=complaint):
        Checker.check_end(healthy, {"part": {"wanted": ["a", "b"], "held": held}})
