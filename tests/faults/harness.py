"""Strikes runs with seeded faults until they end, then holds each to the invariants."""

import json
import random
import shutil
from collections import Counter
from contextlib import contextmanager
from tempfile import mkdtemp

from faults.ground import fresh_ground
from faults.injection import Injector
from faults.invariants import INVARIANTS, Aftermath
from faults.scenario import Model
from support.project import eventually

WEIGHTS = {
    "kill_coordinator": 4,
    "kill_everything": 2,
    "kill_supervisor": 3,
    "kill_agent": 3,
    "fill_disk": 2,
    "interrupt": 1,
    "commit_on_the_branch": 2,
}
AFTER_A_KILL = ("tear_journal", "leave_locks")
BETWEEN_RESUMES = ("check_out_the_branch", "collect_garbage", "move_the_project", "delete_recif_home")


def _play_the_user(injector, dice, tally, always):
    ground = injector.ground
    # A killed coordinator's last git command runs to its end, and `gc --prune=now` is not safe beside one.
    eventually(lambda: not any(part.startswith("git -C") for _, part, _ in ground.processes()))
    for name in BETWEEN_RESUMES if ground.journal else ():
        if always or dice.random() < 0.3:
            tally[name] += getattr(injector.user, name)()


def _strike(injector, names, tally):
    """Deals faults until one stops the coordinator, or none is left."""
    while names and injector.ground.running:
        injector.wait_for_a_moment()
        if getattr(injector, name := names.pop(0))():
            tally[name] += 1
    return injector.ground.coordinator.communicate(timeout=900)


@contextmanager
def struck_run(seed, tally, faults=(), mount=True):
    """One run, resumed until it ends by itself. The seed draws the faults, unless they are given."""
    dice = random.Random(seed)
    names = list(faults) or dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=16)
    with Model(seed, lying=seed % 4 == 3) as model, fresh_ground(model.server_port, mount) as ground:
        injector, before, seen = Injector(ground, dice, 3 if faults else 10), ground.users_state(), []
        while True:
            injector.troubled = False
            ground.start()
            out, err = _strike(injector, names, tally)
            assert "Traceback" not in err, err
            if not injector.troubled:
                break
            _play_the_user(injector, dice, tally, bool(faults))
            for name in AFTER_A_KILL if ground.coordinator.returncode < 0 else ():
                if faults or dice.random() < 0.6:
                    tally[name] += getattr(injector, name)()
            seen += ground.lines()[:-1]
        assert out, err
        injector.user.leave_the_branch()
        yield Aftermath(ground, model, injector, json.loads(out), before, seen)


def breaches(after):
    return [f"{invariant.__name__}: {breach}" for invariant in INVARIANTS for breach in invariant(after)]


def campaign(least, first_seed, mount):
    """Prints a line for each run, then the totals. Gives the number of runs that broke an invariant."""
    tally, totals, seed = Counter(), Counter(), first_seed
    while tally.total() < least:
        with struck_run(seed, tally, mount=mount) as after:
            found, missing = breaches(after), after.unrecorded().values()
            if found:
                found.append(f"its journal: {shutil.copy(after.ground.journal, mkdtemp(prefix='breach-'))}")
            totals.update(
                {
                    "runs": 1,
                    "runs on a tmpfs": after.ground.mounted,
                    "runs that broke an invariant": bool(found),
                    "sessions": len(after.sessions),
                    "sessions finished": len(after.finished),
                    "sessions with a reply that no one heard": sum(map(bool, missing)),
                    "tokens billed": sum(map(sum, after.model.bills.values())),
                    "tokens that no one heard of": sum(missing),
                }
            )
        print(
            f"seed {seed}: {after.result['status']}, {tally.total()} faults so far",
            *found,
            sep="\n  ",
            flush=True,
        )
        seed += 1
    for name, number in [("faults", tally.total()), *sorted(tally.items()), *totals.items()]:
        print(f"{number:>9,}  {name}")
    return totals["runs that broke an invariant"]
