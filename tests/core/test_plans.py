"""Plan validation and glob overlap, against slow and obvious versions of their rules."""

from itertools import combinations, permutations, product

from hypothesis import given
from hypothesis import strategies as st
from support.texts import soup

from recif.core.formats.globs import overlap, owned
from recif.core.plan import Plan, Task, chained, problems

FILES = [
    "/".join([*folders, name])
    for depth in range(3)
    for folders in product(("a", "b", "ab"), repeat=depth)
    for name in ("a.py", "b.py", "a.md")
]
NAMES = "pqrs"
ROOM = {"agents": 99, "levels": 9}

patterns = st.builds(
    lambda start, folders, last: start + "/".join([*folders, last]),
    st.sampled_from(["", "", "./", "/"]),
    st.lists(st.sampled_from(["a", "b", "*", "**", "a*", "?"]), max_size=2),
    st.sampled_from(["a.py", "b.py", "*.py", "*.md", "a.*", "*", "**", "a", "b/"]),
)
siblings = st.lists(
    st.tuples(
        st.lists(st.sampled_from(NAMES), max_size=2),
        st.lists(st.sampled_from(["a/", "b/", "c/"]), max_size=1),
    ),
    min_size=1,
    max_size=4,
).map(
    lambda each: [
        Task(name=name, goal="Go", needs=needs, owns=owns)
        for name, (needs, owns) in zip(NAMES, each, strict=False)
    ]
)
trees = st.recursive(
    st.just([]),
    lambda inner: st.lists(inner, max_size=3).map(
        lambda below: [
            Task(name=name, goal="Go", tasks=tasks) for name, tasks in zip(NAMES, below, strict=False)
        ]
    ),
    max_leaves=6,
)


def orders(tasks):
    """Every sequence of names in which each task comes after those that it needs."""
    return [
        [task.name for task in order]
        for order in permutations(tasks)
        if all(set(task.needs) <= {each.name for each in order[:index]} for index, task in enumerate(order))
    ]


@given(st.lists(patterns, min_size=2, max_size=8))
def test_patterns_that_own_a_common_file_overlap(some):
    """Brackets are left out: overlap reads them as part of a name, as in app/[id]/."""
    files = {pattern: {file for file in FILES if owned([pattern], file)} for pattern in some}
    for left, right in combinations(some, 2):
        assert overlap(left, right) == overlap(right, left)
        assert overlap(left, right) or not files[left] & files[right], (left, right)


@given(patterns, patterns)
def test_patterns_under_different_folders_do_not_overlap(left, right):
    assert not overlap(f"x/{left.lstrip('./')}", f"y/{right.lstrip('./')}")


@given(
    st.lists(
        soup("/", "*", "**", "[", "]", "-", "!", "\\", ".", "a", "z", "#").filter(str.strip),
        min_size=2,
        max_size=2,
    )
)
def test_any_patterns_are_either_refused_or_usable(pair):
    tasks = [Task(name=name, goal="Go", owns=[pattern]) for name, pattern in zip("pq", pair, strict=True)]
    if not problems(Plan(tasks=tasks), **ROOM):
        assert not all(owned(task.owns, "a/z.py") for task in tasks)


@given(siblings)
def test_a_plan_is_valid_exactly_when_it_has_an_order_and_owners_never_race(tasks):
    possible = orders(tasks)
    racing = any(
        one.owns
        and one.owns == other.owns
        and len({order.index(one.name) < order.index(other.name) for order in possible}) > 1
        for one, other in combinations(tasks, 2)
    )

    assert (problems(Plan(tasks=tasks), **ROOM) == []) == (bool(possible) and not racing)


@given(siblings)
def test_a_pipeline_leaves_one_order_and_it_respects_the_needs(tasks):
    stages = orders(chained(tasks))

    assert len(stages) == bool(orders(tasks))
    assert all(order in orders(tasks) for order in stages)


@given(trees, st.integers(0, 8), st.integers(0, 3))
def test_a_plan_is_valid_exactly_when_it_fits(tasks, agents, levels):
    def depths(tasks, depth):
        return [each for task in tasks for each in [depth, *depths(task.tasks, depth + 1)]]

    fits = len(depths(tasks, 1)) <= agents and max(depths(tasks, 1), default=0) <= levels

    assert (problems(Plan(tasks=tasks), agents=agents, levels=levels) == []) == fits
