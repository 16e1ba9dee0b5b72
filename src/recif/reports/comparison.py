"""What the attempts of a comparison show, and whether chance alone could explain it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, product
from math import comb, sqrt
from statistics import NormalDist, fmean

from recif.core.model import Record

CONFIDENCE = 0.95


class Attempt(Record):
    v: int = 1
    arm: str
    task: str
    repeat: int
    passed: bool
    """By the hidden checks. A task that has none passes if it was delivered, which takes its checks."""
    status: str
    problem: str = ""
    """Why it did not pass."""
    cost_usd: float | None
    """None unless every session said what it cost."""
    tokens: int
    seconds: float
    used_candidate: bool = False
    """Whether a session was given the skill or role that is on trial."""


class Standing(Record):
    """How one configuration did. Cost, tokens and seconds are the means of its attempts."""

    name: str
    attempts: int
    passed: int
    pass_rate: float
    interval: tuple[float, float]
    cost_usd: float | None
    """None unless the cost of every attempt is known."""
    cost_per_pass_usd: float | None
    tokens: int
    seconds: float
    overclaimed: int
    """Attempts that were delivered, and failed the hidden checks."""
    passed_by_task: dict[str, int]


class Difference(Record):
    ahead: str
    behind: str
    gap: float
    p_value: float
    """Already multiplied by the number of pairs."""
    clear: bool


class Comparison(Record):
    version: int = 1
    configurations: list[Standing]
    differences: list[Difference]
    verdict: str


def wilson(passed: int, attempts: int) -> tuple[float, float]:
    """Wilson's score interval, which stays honest for few attempts and for rates of 0 or 1."""
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    centre, half = passed + z * z / 2, z * sqrt(passed * (attempts - passed) / attempts + z * z / 4)
    low, high = (round((centre + side) / (attempts + z * z), 4) for side in (-half, half))
    return max(0.0, low), min(1.0, high)


def chance_of_gap(passes: Sequence[tuple[int, int]], repeat: int) -> float:
    """How often a gap this wide arises if each task's results are dealt at random to the two sides.

    `passes` has both sides' passes for each task. It is Fisher's exact test, task by task.
    """
    ways = Counter({0: 1})
    for both in map(sum, passes):
        deals = [
            (2 * ours - both, comb(repeat, ours) * comb(repeat, both - ours)) for ours in range(both + 1)
        ]
        earlier, ways = ways, Counter[int]()
        for (gap, so_far), (step, here) in product(earlier.items(), deals):
            ways[gap + step] += so_far * here
    seen = abs(sum(ours - theirs for ours, theirs in passes))
    return float(Fraction(sum(count for gap, count in ways.items() if abs(gap) >= seen), ways.total()))


def _standing(name: str, attempts: Sequence[Attempt]) -> Standing:
    passed, costs = sum(each.passed for each in attempts), [each.cost_usd for each in attempts]
    total = None if None in costs else sum(cost or 0 for cost in costs)
    by_task = Counter[str]()
    for each in attempts:
        by_task[each.task] += each.passed
    return Standing(
        name=name,
        attempts=len(attempts),
        passed=passed,
        pass_rate=round(passed / len(attempts), 4),
        interval=wilson(passed, len(attempts)),
        cost_usd=None if total is None else round(total / len(attempts), 6),
        cost_per_pass_usd=round(total / passed, 6) if passed and total is not None else None,
        tokens=round(fmean(each.tokens for each in attempts)),
        seconds=round(fmean(each.seconds for each in attempts), 3),
        overclaimed=sum(each.status == "delivered" and not each.passed for each in attempts),
        passed_by_task=by_task,
    )


def _difference(ahead: Standing, behind: Standing, pairs: int) -> Difference:
    passes = [(passed, behind.passed_by_task[task]) for task, passed in ahead.passed_by_task.items()]
    p_value = min(1.0, pairs * chance_of_gap(passes, ahead.attempts // len(passes)))
    gap = round((ahead.passed - behind.passed) / ahead.attempts, 4)
    return Difference(
        ahead=ahead.name, behind=behind.name, gap=gap, p_value=p_value, clear=p_value < 1 - CONFIDENCE
    )


def can_tell(tasks: int, configurations: int, repeat: int) -> bool:
    """Whether even the widest possible gap would count as clear."""
    deals: int = comb(2 * repeat, repeat) ** tasks
    return comb(configurations, 2) * 2 / deals < 1 - CONFIDENCE


def _verdict(differences: Sequence[Difference]) -> str:
    clear = [
        f"{each.ahead} passed more often than {each.behind} on these tasks, by {each.gap * 100:.0f} points "
        f"(p = {each.p_value:.2g})."
        for each in differences
        if each.clear
    ]
    if not clear:
        return "There is no clear difference in pass rate: chance alone could explain these results."
    rest = ["Between the other pairs there is no clear difference."] * (len(clear) < len(differences))
    return "\n".join(clear + rest)


def comparison_of(attempts: Sequence[Attempt]) -> Comparison:
    """Compares configurations, each of which must have tried every task equally often."""
    by_arm: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        by_arm[attempt.arm].append(attempt)
    standings = [_standing(name, own) for name, own in by_arm.items()]
    pairs = list(combinations(sorted(standings, key=lambda each: -each.passed), 2))
    differences = [_difference(ahead, behind, len(pairs)) for ahead, behind in pairs]
    return Comparison(configurations=standings, differences=differences, verdict=_verdict(differences))
