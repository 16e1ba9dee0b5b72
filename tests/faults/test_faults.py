"""The short fault run, and proof that its invariants can fail."""

import json
import subprocess
from collections import Counter

import pytest
from faults import invariants
from faults.ground import RECIFS_REFS
from faults.harness import BETWEEN_RESUMES, WEIGHTS, breaches, struck_run
from support.project import eventually

pytestmark = pytest.mark.slow


def test_every_kind_of_fault_leaves_every_invariant_whole():
    tally = Counter()
    with struck_run(0, tally, [*WEIGHTS, "fill_disk", "commit_on_the_branch"]) as after:
        assert breaches(after) == []

    assert set(+tally) == {*WEIGHTS, *BETWEEN_RESUMES, "tear_journal", "leave_locks"}


def test_an_agent_that_only_claims_success_is_not_delivered_under_a_file_size_limit():
    with struck_run(3, Counter(), ["kill_agent", "kill_coordinator", "fill_disk"], mount=False) as after:
        assert breaches(after) == []
        assert after.result["status"] == "partial"


def test_each_invariant_notices_its_own_breach():
    with struck_run(1, Counter(), ["interrupt"]) as after:
        ground, session = after.ground, next(iter(after.finished))
        assert breaches(after) == []

        after.model.launches[session].add(0)
        after.model.bills[session].append(1)
        after.seen.append(json.dumps({"type": "merged"}).encode())
        after.injector.user.commits.append(ground.git("rev-parse", "stash"))
        for ref in ground.git("for-each-ref", "--format=%(refname)", *RECIFS_REFS).split():
            ground.git("update-ref", ref, "main")
        (ground.root / ".recif/memory/memory-tickets.jsonl").write_text("")
        (ground.root / "notes.txt").write_text("Overwritten.\n")
        with subprocess.Popen(["cat"], env=ground.env, stdin=subprocess.PIPE):
            eventually(ground.processes)
            silent = [each.__name__ for each in invariants.INVARIANTS if not list(each(after))]

    assert silent == []
