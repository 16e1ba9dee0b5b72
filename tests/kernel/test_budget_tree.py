"""The budget tree under any order of reserving, spending and giving back."""

import asyncio
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recif.core.brief import parent_of
from recif.core.config.schema import Limits
from recif.core.session import Usage
from recif.kernel.budget import Budget

LIMIT = 100
AGENTS = ["root", "root/a", "root/b", "root/a/x", "root/a/y", "root/a/x/z"]
agents = st.sampled_from(AGENTS)
histories = st.lists(
    st.tuples(
        st.sampled_from(["reserve", "charge", "release", "enter", "leave"]), agents, st.integers(0, 40)
    ),
    max_size=30,
)


class Replay:
    def __init__(self):
        self.budget = Budget(Limits(budget_usd=LIMIT, max_tokens=LIMIT * 10), Usage(), 1)
        self.spent, self.sessions = 0, {}

    def do(self, action, agent, amount):
        if action == "reserve":
            self.budget.reserve(agent, [each for each in AGENTS if parent_of(each) == agent])
        elif action == "charge":
            self.budget.charge(agent, amount, amount * 10)
            self.spent += amount
        elif action == "release" and agent not in self.sessions:
            self.budget.release(agent)
        elif action == "enter" and agent not in self.sessions:
            self.sessions[agent] = ExitStack()
            self.sessions[agent].enter_context(self.budget.in_session(agent))
        elif action == "leave" and agent in self.sessions:
            self.sessions.pop(agent).close()

    def until_quiet(self, history):
        for step in [*history, *(("leave", agent, 0) for agent in AGENTS)]:
            self.do(*step)
        return self


@given(histories)
def test_the_purses_always_hold_the_limit_less_what_was_spent(history):
    replay = Replay()
    for step in history:
        replay.do(*step)

        assert sum(replay.budget.usd.held.values()) == pytest.approx(LIMIT - replay.spent, abs=1e-6)
        assert sum(replay.budget.tokens.held.values()) == pytest.approx((LIMIT - replay.spent) * 10, abs=1e-6)
        assert bool(replay.budget.exhausted) == (replay.spent >= LIMIT)


@given(histories)
def test_between_sessions_no_more_is_promised_than_is_left(history):
    replay = Replay().until_quiet(history)
    promised = sum(max(0, replay.budget.allowance(agent, Usage()).usd) for agent in AGENTS)

    assert promised <= max(0, LIMIT - replay.spent) + 1e-6


@given(histories, agents)
def test_an_agent_is_funded_exactly_when_something_is_left(history, agent):
    replay = Replay().until_quiet(history)
    second_look = iter([False, True])
    funded = asyncio.run(replay.budget.fund(agent, lambda: next(second_look)))

    assert funded == (replay.spent < LIMIT)
    assert not funded or replay.budget.allowance(agent, Usage()).covers(Usage())


@given(histories, st.integers(0, 500))
def test_an_overshoot_takes_nothing_from_a_sibling_in_session(history, amount):
    budget = Replay().until_quiet(history).budget
    with budget.in_session("root/b"):
        before = budget.allowance("root/b", Usage())
        budget.charge("root/a/x", amount, amount)

        assert budget.allowance("root/b", Usage()) == before
