"""The figures of a comparison, against their definitions and against counting by brute force."""

from itertools import combinations, product

import pytest

from recif.reports.comparison import Attempt, can_tell, chance_of_gap, comparison_of, wilson


def attempts(arm, *tasks, cost=1.0):
    """Each task is a string of its results, such as `++-`."""
    spent = {"status": "delivered", "cost_usd": cost, "tokens": 10, "seconds": 2}
    return [
        Attempt(arm=arm, task=str(task), repeat=repeat, passed=result == "+", **spent)
        for task, results in enumerate(tasks)
        for repeat, result in enumerate(results)
    ]


@pytest.mark.parametrize(("passed", "tried"), [(81, 263), (15, 148), (0, 20), (29, 29)])
def test_the_interval_ends_where_the_score_test_starts_to_reject(passed, tried):
    low, high = wilson(passed, tried)

    assert 0 <= low <= passed / tried <= high <= 1
    assert low < high
    for end in {low, high} - {0, 1}:
        assert abs(passed / tried - end) / (end * (1 - end) / tried) ** 0.5 == pytest.approx(1.96, abs=0.01)


@pytest.mark.parametrize("passes", [[(3, 0)], [(3, 1), (2, 2)], [(0, 3), (1, 3), (3, 3)], [(0, 0)]])
def test_the_chance_of_a_gap_is_the_share_of_all_deals_that_reach_it(passes):
    gaps_by_task = [
        [2 * sum(index < both for index in ours) - both for ours in combinations(range(6), 3)]
        for both in map(sum, passes)
    ]
    gaps = [abs(sum(deal)) for deal in product(*gaps_by_task)]
    seen = abs(sum(ours - theirs for ours, theirs in passes))

    assert chance_of_gap(passes, 3) == pytest.approx(sum(gap >= seen for gap in gaps) / len(gaps))


def test_a_lead_that_chance_explains_is_no_clear_difference():
    found = comparison_of([*attempts("a", "++-", "+++"), *attempts("b", "+--", "++-", cost=None)])
    a, b = found.configurations

    assert "no clear difference" in found.verdict
    assert (a.passed, a.cost_usd, a.cost_per_pass_usd, a.overclaimed) == (5, 1, 1.2, 1)
    assert (b.pass_rate, b.cost_usd, b.cost_per_pass_usd) == (0.5, None, None)


def test_more_configurations_need_more_evidence():
    two = [*attempts("weak", "----"), *attempts("strong", "++++")]

    assert comparison_of(two).verdict.startswith("strong passed more often than weak")
    assert not any(each.clear for each in comparison_of([*two, *attempts("third", "++--")]).differences)
    assert (can_tell(1, 2, 4), can_tell(1, 3, 4)) == (True, False)
