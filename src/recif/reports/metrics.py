"""How well teams, topologies, roles and models have done, over many runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median, pstdev
from typing import TypeVar

from recif.core.model import Record
from recif.reports.facts import Effort, RunFacts

T = TypeVar("T")

FEWEST_RUNS, FEWEST_KINDS = 3, 2
FORMULA = (
    "c is the mean, over kinds of task, of a team's mean z-score in that kind. "
    "A run scores 1 / (1 + rework per task) if it delivered and 0 if not, "
    "and z = (score - mean) / standard deviation over the runs of that kind. "
    f"A team needs {FEWEST_RUNS} runs in each of {FEWEST_KINDS} kinds, "
    f"and another team with {FEWEST_RUNS} runs in each to be measured against."
)
_UNSETTLED = ("running", "waiting", "interrupted")


class Rates(Record):
    """How well a group of runs or tasks did. A figure is None where there is nothing to work it out from."""

    name: str
    count: int
    """Runs for a team or a topology, tasks for a role or a model."""
    delivered: int
    delivery_rate: float | None
    first_pass_rate: float | None
    rework: float | None
    lead_seconds: float | None
    cost_per_delivery: float | None
    spent_usd: float | None
    undelivered_usd: float | None
    """What was spent in all, and on what did not deliver. Both leave out the `unpriced`."""
    unpriced: int
    """How many of `count` have no known cost."""
    cache_share: float | None
    speed_up: float | None
    review_passes: int
    review_miss_rate: float | None


class Intelligence(Record):
    team: str
    c: float | None
    runs: int
    kinds: int
    """The sample behind `c`: the runs and kinds that could be compared with another team's."""
    evenness: float | None
    role_diversity: float | None
    model_diversity: float | None


class Metrics(Record):
    runs: int
    unsettled: int
    """Runs that are left out: they are not over, or they never started a session."""
    overall: Rates
    by_team: list[Rates]
    by_topology: list[Rates]
    by_role: list[Rates]
    by_model: list[Rates]
    intelligence: list[Intelligence]
    formula: str = FORMULA
    damaged: list[str] = []


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _spent(efforts: Sequence[Effort]) -> float | None:
    """Sums the costs that are known. None if there are costs, and none is known."""
    known = [each.cost_usd for each in efforts if each.cost_usd is not None]
    return sum(known) if known or not efforts else None


def _grouped(items: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    """The largest group first."""
    groups: dict[str, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))


def rates(name: str, efforts: Sequence[Effort]) -> Rates:
    def total(field: str) -> float:
        return float(sum(getattr(each, field) for each in efforts))

    count, delivered = len(efforts), [each for each in efforts if each.delivered]
    unpriced = sum(each.cost_usd is None for each in efforts)
    return Rates(
        name=name,
        count=count,
        delivered=len(delivered),
        delivery_rate=_ratio(len(delivered), count),
        first_pass_rate=_ratio(sum(not each.rework for each in delivered), count),
        rework=_ratio(total("rework"), count),
        lead_seconds=median(each.lead_seconds for each in delivered) if delivered else None,
        cost_per_delivery=None if unpriced else _ratio(total("cost_usd"), len(delivered)),
        spent_usd=_spent(efforts),
        undelivered_usd=_spent([each for each in efforts if not each.delivered]),
        unpriced=unpriced,
        cache_share=_ratio(total("cached_tokens"), total("cached_tokens") + total("input_tokens")),
        speed_up=_ratio(total("session_seconds"), total("busy_seconds")),
        review_passes=int(total("review_passes")),
        review_miss_rate=_ratio(total("review_misses"), total("review_passes")),
    )


def _score(run: RunFacts) -> float:
    return run.delivered / (1 + run.rework / max(1, len(run.tasks)))


def _z_scores(runs: Sequence[RunFacts]) -> dict[str, list[list[float]]]:
    """For each team, the z-scores of its runs in each kind of task where teams can be compared."""
    found: dict[str, list[list[float]]] = defaultdict(list)
    for of_kind in _grouped(runs, lambda run: run.kind).values():
        scores = {
            team: [_score(run) for run in own]
            for team, own in _grouped(of_kind, lambda run: run.team).items()
            if len(own) >= FEWEST_RUNS
        }
        if len(scores) > 1:
            every = [score for own in scores.values() for score in own]
            mean, spread = fmean(every), pstdev(every)
            for team, own in scores.items():
                found[team].append([(score - mean) / spread if spread else 0.0 for score in own])
    return found


def intelligence(runs: Sequence[RunFacts]) -> list[Intelligence]:
    z_scores = _z_scores(runs)
    return [
        Intelligence(
            team=team,
            c=fmean(map(fmean, z_scores[team])) if len(z_scores[team]) >= FEWEST_KINDS else None,
            runs=sum(map(len, z_scores[team])),
            kinds=len(z_scores[team]),
            evenness=_mean(run.evenness for run in own),
            role_diversity=_mean(run.role_diversity for run in own),
            model_diversity=_mean(run.model_diversity for run in own),
        )
        for team, own in _grouped(runs, lambda run: run.team).items()
    ]


def metrics_of(every: Sequence[RunFacts], damaged: Sequence[str] = ()) -> Metrics:
    runs = [run for run in every if run.sessions and run.status not in _UNSETTLED]
    tasks = [task for run in runs for task in run.tasks]

    def by(field: str, efforts: Sequence[Effort]) -> list[Rates]:
        return [rates(*group) for group in _grouped(efforts, lambda each: getattr(each, field)).items()]

    return Metrics(
        runs=len(runs),
        unsettled=len(every) - len(runs),
        overall=rates("all", runs),
        by_team=by("team", runs),
        by_topology=by("topology", runs),
        by_role=by("role", tasks),
        by_model=by("model", tasks),
        intelligence=intelligence(runs),
        damaged=list(damaged),
    )
