"""What must hold whatever happened to a run. Each function yields the ways in which it does not."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from faults.ground import Ground
from faults.injection import Injector
from faults.scenario import CHECKS, Model, fact
from support.project import eventually

from recif.runtimes.launcher import SUPERVISOR


@dataclass
class Aftermath:
    ground: Ground
    model: Model
    injector: Injector
    result: dict
    state_before: dict
    seen: list
    """Every journal line that was there when some coordinator stopped, and that the harness did not tear."""

    @property
    def sessions(self):
        return {record["key"]: record for record in self.ground.records("session_ended")}

    @property
    def finished(self):
        return {key: each for key, each in self.sessions.items() if each["result"]["ending"] == "done"}

    @property
    def outcome(self):
        """The ref of the run's work: its branch, unless the report says that the user held that back."""
        pending = f"refs/recif/{self.result['run']}/pending"
        return pending if any(pending in each for each in self.result["warnings"]) else self.result["branch"]

    def unrecorded(self):
        """Tokens that were billed and are not in the ledger, by session."""
        ledger = Counter(
            {key: each["result"]["usage"]["input_tokens"] for key, each in self.sessions.items()}
        )
        return {key: sum(self.model.bills.get(key, ())) - ledger[key] for key in {*ledger, *self.model.bills}}


def no_finished_session_is_repeated(after):
    yield from (f"{key} was launched twice" for key, pids in after.model.launches.items() if len(pids) > 1)
    started = {f"{each['agent']}:{each['session']}": each for each in after.ground.records("session_started")}
    asked = Counter(
        (started[key]["agent"], started[key]["step"], started[key]["attempt"]) for key in after.finished
    )
    yield from (f"{question} was answered {times} times" for question, times in asked.items() if times > 1)
    for key, each in after.sessions.items():
        ending, detail = each["result"]["ending"], each["result"]["detail"]
        excuses = {
            "lost": key in after.injector.struck["supervisor"] | after.injector.user.wiped
            or not after.model.bills.get(key),
            "crashed": key in after.injector.struck["agent"] or "No space left" in detail,
            "refused": after.injector.filled,
        }
        if not excuses.get(ending, ending in ("done", "stopped")):
            yield f"{key} ended as {ending}, though nothing struck it: {detail}"


def no_record_is_lost_or_doubled(after):
    lines = set(after.ground.lines())
    yield from (f"a record is gone: {line[:200]}" for line in set(after.seen) - lines)
    keys = Counter(each["key"] for each in after.ground.records() if each["type"] != "session_started")
    yield from (f"{key} is recorded twice" for key, times in keys.items() if key and times > 1)


def no_accepted_commit_is_lost(after):
    git = after.ground.git
    for merged in after.ground.records("merged"):
        if git("merge-base", "--is-ancestor", merged["commit"], after.outcome) is None:
            yield f"the accepted work of {merged['agent']} is not on the branch"
    for rejected in after.ground.records("rejected"):
        if rejected["ref"] and not git("rev-parse", "--verify", rejected["ref"]):
            yield f"{rejected['ref']} is gone"
    if git("fsck", "--no-dangling") is None:
        yield "the repository is damaged"
    if "final.md" not in (git("ls-tree", "-r", "--name-only", f"recif-audit/{after.result['run']}") or ""):
        yield "the audit branch does not reach the end of the run"


def no_ticket_is_lost(after):
    ledger = after.ground.root / ".recif/memory/memory-tickets.jsonl"
    lines = ledger.read_text().splitlines() if ledger.exists() else []
    filed = Counter(json.loads(line)["text"] for line in lines if line.endswith("}"))
    for key in after.finished:
        if ":work" in key and filed[fact(key)] != 1:
            yield f"the ticket of {key} was filed {filed[fact(key)]} times"


def no_process_is_left(after):
    with suppress(AssertionError):  # The process that forks supervisors ends just after its coordinator.
        eventually(lambda: all(SUPERVISOR not in part for _, part, _ in after.ground.processes()), 30)
    yield from (f"still running: {part} {session}" for _, part, session in after.ground.processes())


def the_status_is_true(after):
    def holds(name):
        return after.ground.git("show", f"{after.outcome}:{name}.txt") == "right"

    # The circuit breaker asks an agent whose sessions broke twice for only part of its goal.
    broken = Counter(each["agent"] for each in after.ground.records("rejected") if each["judge"] == "session")
    narrowed = {agent for agent, times in broken.items() if times > 1}
    wanted = "partial" if after.model.lying or narrowed else "delivered"
    if after.result["status"] != wanted:
        yield f"it ended as {after.result['status']}, not {wanted}: {after.result['reason']}"
    for agent in after.result["agents"]:
        name = agent["path"].rpartition("/")[2]
        if (
            name in CHECKS
            and agent["path"] not in narrowed
            and (agent["status"] == "delivered") != holds(name)
        ):
            yield f"{agent['path']} is {agent['status']}, and the branch says otherwise"
    if after.result["status"] == "delivered" and not all(map(holds, CHECKS)):
        yield "it is delivered, and a check fails on the branch"


def the_users_repository_is_unchanged(after):
    now, before = after.ground.users_state(), after.state_before
    yield from (f"{path} changed" for path in {*now, *before} if now.get(path) != before.get(path))
    for first, last in after.injector.user.looks:
        if first != last:
            yield f"the branch moved under their checkout, from {first} to {last}"


def no_commit_of_the_users_is_lost(after):
    for commit in after.injector.user.commits:
        if after.ground.git("merge-base", "--is-ancestor", commit, after.result["branch"]) is None:
            yield f"their commit {commit} is not on the branch"


def every_commit_in_the_journal_survives_gc(after):
    after.injector.user.collect_garbage()
    fields = ("commit", "base", "restart_from", "tip")
    named = {each[field] for each in after.ground.records() for field in fields if each.get(field)}
    if after.ground.git("rev-list", "--objects", *named) is None:
        yield "a commit that it names, or one of its files, is gone"


def the_ledger_equals_the_bill(after):
    """Exactly, but for what no one was left to hear: see docs/faults.md."""
    for key, missing in after.unrecorded().items():
        bills, record = after.model.bills.get(key, [0]), after.sessions.get(key)
        ending = record["result"]["ending"] if record else "not in the journal"
        if ending == "lost":
            fair = 0 <= missing <= sum(bills) - after.injector.published.get(key, 0)
        else:
            fair = missing == 0 or (ending in ("crashed", "stopped") and missing == bills[-1])
        if not fair:
            yield f"{key} ({ending}) was billed {bills}, and the ledger lacks {missing}"
    tokens = sum(map(sum, after.model.bills.values())) - sum(after.unrecorded().values())
    if (after.result["tokens"], round(after.result["cost_usd"] * 1e5)) != (tokens, tokens):
        yield f"the result says {after.result['tokens']} tokens and ${after.result['cost_usd']}, not {tokens}"


INVARIANTS = (
    no_process_is_left,
    no_finished_session_is_repeated,
    no_record_is_lost_or_doubled,
    no_accepted_commit_is_lost,
    no_ticket_is_lost,
    the_status_is_true,
    the_users_repository_is_unchanged,
    no_commit_of_the_users_is_lost,
    every_commit_in_the_journal_survives_gc,
    the_ledger_equals_the_bill,
)
