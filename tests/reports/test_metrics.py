"""Metrics against figures worked out by hand, and the cache that stands in for a journal."""

import json

import pytest
from support.journals import Story, crowd

from recif.app.monitor.history import History


@pytest.fixture
def metrics(tmp_path):
    pair = Story(tmp_path, 1, team="pair")
    pair.split(0, {"a": "coder", "b": "tester"})
    pair.session(0, 60, "root/a", usd=2, fresh=300, cached=900, model="large")
    pair.session(60, 70, "root/a", step="review", usd=0.5, fresh=0)
    pair.review(70, "root/a")
    pair.finish(70, "root/a")
    pair.session(10, 30, "root/b", fresh=50)
    pair.review(31, "root/b")
    pair.reject(32, "root/b", "merge")  # The reviewer missed this.
    pair.session(80, 100, "root/b", fresh=50)
    pair.review(101, "root/b")
    pair.finish(102, "root/b")
    pair.end(120)

    clean = Story(tmp_path, 2, team="pair")
    clean.session(0, 40, usd=1.5, fresh=100, cached=100)
    clean.review(41)
    clean.end(50)

    failed = Story(tmp_path, 3, team="pair")
    failed.session(0, 10, usd=3, fresh=500)
    failed.review(11, score=4)
    failed.reject(11, judge="review")
    failed.end(12, "failed")

    unpriced = Story(tmp_path, 4)
    unpriced.session(0, 10, usd=None, model="plan")
    unpriced.end(10)

    crashed = Story(tmp_path, 5, team="pair")
    crashed.session(0, 10, usd=100)
    crashed.save()
    return History.of(tmp_path).metrics


def by_name(groups):
    return {group.name: group for group in groups}


def test_a_teams_figures(metrics):
    assert (metrics.runs, metrics.unsettled) == (4, 1)
    assert by_name(metrics.by_team)["pair"].model_dump() == pytest.approx(
        {
            "name": "pair",
            "count": 3,
            "delivered": 2,
            "delivery_rate": 2 / 3,
            "first_pass_rate": 1 / 3,
            "rework": 2 / 3,
            "lead_seconds": (120 + 50) / 2,
            "cost_per_delivery": (4.5 + 1.5 + 3) / 2,
            "spent_usd": 4.5 + 1.5 + 3,
            "undelivered_usd": 3,
            "unpriced": 0,
            "cache_share": 1000 / (1000 + 400 + 100 + 500),
            "speed_up": (110 + 40 + 10) / (90 + 40 + 10),
            "review_passes": 4,
            "review_miss_rate": 1 / 4,
        }
    )


def test_topologies_count_runs_while_roles_and_models_count_tasks(metrics):
    assert {each.name: each.count for each in metrics.by_topology} == {"solo": 3, "parallel": 1}
    assert by_name(metrics.by_topology)["parallel"].speed_up == pytest.approx(110 / 90)
    roles, models = by_name(metrics.by_role), by_name(metrics.by_model)
    assert (roles["coder"].cost_per_delivery, roles["coder"].first_pass_rate) == (2.5, 1)
    assert (roles["tester"].rework, roles["tester"].review_miss_rate) == (1, 0.5)
    assert roles["tester"].lead_seconds == 102
    assert {name: each.count for name, each in models.items()} == {"small": 3, "large": 1, "plan": 1}
    assert models["small"].cost_per_delivery == (2 + 1.5 + 3) / 2


def test_an_unknown_cost_is_not_zero(metrics):
    assert by_name(metrics.by_team)["(no team)"].cost_per_delivery is None
    assert metrics.overall.cost_per_delivery is None


def test_evenness_and_diversity(metrics):
    pair = next(each for each in metrics.intelligence if each.team == "pair")
    assert pair.evenness == pytest.approx(0.811278)  # The entropy, in bits, of 300 tokens against 100.
    assert pair.role_diversity == pytest.approx((1 - 9 / 16 - 1 / 16) / 3)
    assert pair.model_diversity == pytest.approx((1 - 9 / 16 - 1 / 16) / 3)
    assert (pair.c, pair.runs, pair.kinds) == (None, 0, 0)


def factors(root, scores):
    """A run scores 1, or 0.5 for one rework, or 0 for failing."""
    runs = [(team, kind, score) for (team, kind), own in scores.items() for score in own]
    for number, (team, kind, score) in enumerate(runs):
        story = Story(root, number, team=team, sector=kind)
        story.session(0, 1)
        if score == 0.5:
            story.reject(2)
        story.end(3, "delivered" if score else "failed")
    return {each.team: (each.c, each.runs, each.kinds) for each in History.of(root).metrics.intelligence}


def test_the_c_factor(tmp_path):
    found = factors(
        tmp_path,
        {
            # Mean 0.5 and deviation 0.5, so z is +1 and -1.
            ("a", "code"): [1, 1, 1],
            ("b", "code"): [0, 0, 0],
            # Mean 0.75 and deviation 0.25, so the teams' mean z is -1/3 and +1/3.
            ("a", "prose"): [1, 0.5, 0.5],
            ("b", "prose"): [1, 1, 0.5],
            # Too few runs to take part, and nobody to be measured against.
            ("c", "code"): [1, 1],
            ("a", "maps"): [1, 1, 1],
        },
    )
    assert found == {"a": (pytest.approx(1 / 3), 6, 2), "b": (pytest.approx(-1 / 3), 6, 2), "c": (None, 0, 0)}


def test_one_kind_of_task_gives_no_c(tmp_path):
    found = factors(tmp_path, {("a", "code"): [1, 1, 1], ("b", "code"): [0, 0, 0]})
    assert found == {"a": (None, 3, 1), "b": (None, 3, 1)}


def test_the_cache_is_used_until_the_journal_changes(tmp_path):
    folder = crowd(tmp_path, 1, 3)
    cache, [first] = folder.path / "metrics.json", History.of(tmp_path).runs
    cache.write_text(json.dumps(json.loads(cache.read_text()) | {"goal": "From the cache"}))
    assert History.of(tmp_path).runs[0].goal == "From the cache"

    folder.journal.write_bytes(b"".join(folder.journal.read_bytes().splitlines(keepends=True)[:-1]))
    [second] = History.of(tmp_path).runs
    assert (first.status, second.status, second.goal) == ("delivered", "interrupted", "Do it all")


@pytest.mark.parametrize(("content", "kept"), [("{", False), ('{"version": 99}', True)])
def test_a_cache_that_cannot_be_read_gives_way_to_the_journal(tmp_path, content, kept):
    cache = crowd(tmp_path, 1, 3).path / "metrics.json"
    cache.write_text(content)
    assert History.of(tmp_path).runs[0].agents == 3
    assert (cache.read_text() == content) == kept


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: [],
        lambda lines: lines[1:],
        lambda lines: [lines[0], b"\xff nonsense\n", *lines[1:]],
        lambda lines: [line for line in lines if b'"session_started"' not in line],
    ],
)
def test_one_damaged_run_does_not_hide_the_others(tmp_path, damage):
    sound, broken = crowd(tmp_path, 1, 2), crowd(tmp_path, 2, 2)
    broken.journal.write_bytes(b"".join(damage(broken.journal.read_bytes().splitlines(keepends=True))))
    history = History.of(tmp_path)
    assert [run.run for run in history.runs] == [sound.run]
    assert [broken.run in problem for problem in history.damaged] == [True]
