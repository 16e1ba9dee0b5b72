"""The supervisor, driven through the `command` runtime and through runtimes from other packages."""

import asyncio
import json
import sys
import textwrap

import psutil
import pytest
from support.sessions import Purse, everything_written, folder_of, run_session, spec_for, survivors

from recif.core.session import Allowance, Caps, Runtime, Usage
from recif.runtimes.watch import watch

PRELUDE = """
import json, os, subprocess, sys, time

def spend():
    usage = {"input_tokens": 60, "output_tokens": 40, "cost_usd": 0.25}
    print(json.dumps({"recif_usage": usage}), flush=True)

def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.01)
"""


@pytest.fixture
def worktree(tmp_path):
    (tmp_path / "worktree").mkdir()
    return tmp_path / "worktree"


@pytest.fixture
def program(worktree):
    def spec(source, pass_env=(), **fields):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(source)]
        return spec_for(worktree, Runtime("command", command, list(pass_env)), **fields)

    return spec


def test_a_program_gets_its_task_and_gives_a_reply_and_its_spend(program, worktree, monkeypatch):
    monkeypatch.setenv("MY_AGENT_KEY", "key-0123456789")
    monkeypatch.setenv("OTHER_KEY", "other-0123456789")
    source = """
        task = json.load(open(os.environ["RECIF_TASK"]))
        json.dump([sys.stdin.read(), task, dict(os.environ)], open("seen", "w"))
        spend()
        print('{"recif_usage": {"cost_usd": -5}}')
        print("My key is", os.environ["MY_AGENT_KEY"])
        spend()
    """
    spec = program(source, ["MY_AGENT_KEY"], prompt="Réparez.", schema={"type": "object"}, attempt=2)

    result = run_session(spec)

    prompt, task, environment = json.loads((worktree / "seen").read_text())
    assert prompt == f"{spec.instructions}\n\nRéparez."
    assert (task["attempt"], task["schema"], task["feedback"]) == (2, {"type": "object"}, None)
    assert ("MY_AGENT_KEY" in environment, "OTHER_KEY" in environment) == (True, False)
    assert (result.ending, result.usage) == ("done", Usage(120, 0, 80, 0.5, turns=2))
    assert result.reply.endswith("My key is [masked]")
    assert "key-0123456789" not in everything_written(spec)


def test_a_failed_exit_is_a_crash_with_its_last_words(program):
    result = run_session(program("spend(); sys.exit('Out of ideas.')"))

    assert (result.ending, result.usage.cost_usd) == ("crashed", 0.25)
    assert "Out of ideas." in result.detail


@pytest.mark.parametrize(
    ("cap", "ending"),
    [
        ({"max_turns": 1}, "capped"),
        ({"max_tokens": 100}, "capped"),
        ({"budget_usd": 0.25}, "capped"),
        ({"max_time": 0.3}, "timeout"),
        ({"idle_time": 0.3}, "idle"),
    ],
    ids=str,
)
def test_each_cap_holds(program, cap, ending):
    spec = program("spend(); time.sleep(600)", caps=Caps(**cap))

    result = run_session(spec)

    assert (result.ending, survivors(spec)) == (ending, [])
    assert f"session.{next(iter(cap))}" in result.detail


def test_a_program_that_has_spent_its_allowance_goes_on_only_if_it_gets_more(program, worktree):
    class Generous(Purse):
        async def top_up(self):
            (worktree / "paid").touch()
            return await super().top_up()

    source, small = "spend(); wait_for('paid'); print('Finished.')", Allowance(0.1, 1000)

    assert run_session(program(source), Purse([small])).ending == "budget"
    assert run_session(program(source), Generous([small, Allowance(1, 1000)])).reply == "Finished."


def test_what_a_program_leaves_running_ends_with_it(program):
    sleeper = "[sys.executable, '-c', 'import time; time.sleep(600)']"
    spec = program(f"subprocess.Popen({sleeper}, start_new_session=True)")

    assert (run_session(spec).ending, survivors(spec)) == ("done", [])


@pytest.mark.parametrize("piece", ["x" * 99 + "\n", "x" * 100], ids=["lines", "one line"])
def test_endless_output_takes_bounded_memory_and_disk(program, worktree, piece):
    source = f"""
        for _ in range(300):
            sys.stdout.write({piece!r} * 10_000)
        import psutil
        open("memory", "w").write(str(psutil.Process().parent().memory_info().rss))
        print("\\nThe end.")
    """
    spec = program(source)

    result = run_session(spec)

    assert result.reply.endswith("The end.")
    assert int((worktree / "memory").read_text()) < 150e6
    assert sum(file.stat().st_size for file in folder_of(spec).path.iterdir()) < 50e6


async def abandon(spec):
    """Starts a session and, like a coordinator that dies, stops watching once it has spent something."""
    purse = Purse()
    watching = asyncio.create_task(watch(folder_of(spec), spec, purse))
    while not any(reading.turns for reading in purse.readings):
        await asyncio.sleep(0.01)
    watching.cancel()


def test_a_second_watcher_adopts_the_session_and_nothing_runs_twice(program, worktree):
    spec = program("open('starts', 'a').write('x'); spend(); wait_for('go'); print('Finished.')")
    asyncio.run(abandon(spec))
    (worktree / "go").touch()

    result = run_session(spec)

    assert (result.reply, result.usage.cost_usd) == ("Finished.", 0.25)
    assert run_session(spec) == result
    assert (worktree / "starts").read_text() == "x"


def test_a_killed_supervisor_loses_the_session_but_not_its_cost(program, worktree):
    spec = program("open('supervisor', 'w').write(str(os.getppid())); spend(); time.sleep(600)")
    asyncio.run(abandon(spec))
    psutil.Process(int((worktree / "supervisor").read_text())).kill()

    result = run_session(spec)

    assert (result.ending, result.usage.cost_usd, survivors(spec)) == ("lost", 0.25, [])


PLUGIN = """
from recif.runtimes.adapter import Adapter, Launch

class Shout(Adapter):
    @classmethod
    def missing(cls, runtime):
        return None

    def launch(self):
        return Launch(["tr", "a-z", "A-Z"], self.spec.prompt)

    def read(self, line):
        self.reply += line

class Faulty(Shout):
    @classmethod
    def missing(cls, runtime):
        return 1 / 0

    def launch(self):
        return 1 / 0
"""


def test_other_packages_add_runtimes_and_a_broken_one_harms_no_other(
    project, tmp_path, worktree, monkeypatch
):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (info := tmp_path / "plugin-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
    points = {"shout": "plugin:Shout", "faulty": "plugin:Faulty", "gone": "nowhere:X", "command": "nowhere:X"}
    lines = [f"{name} = {place}" for name, place in points.items()]
    (info / "entry_points.txt").write_text("\n".join(["[recif.runtimes]", *lines]))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    doctor = project.recif("doctor", "--json")

    usable = {runtime["name"]: runtime["usable"] for runtime in doctor.runtimes}
    assert [usable[name] for name in ("scripted", "shout", "faulty", "gone")] == [True, True, False, False]
    assert run_session(spec_for(worktree, Runtime("shout"), prompt="hello")).reply == "HELLO"
    assert run_session(spec_for(worktree, Runtime("faulty"))).ending == "refused"


def test_a_quiet_command_that_computes_is_not_idleness(program):
    computes = "import time\nwhile time.process_time() < 2: pass"
    spec = program(f"subprocess.run([sys.executable, '-c', {computes!r}])", caps=Caps(idle_time=1))

    assert run_session(spec).ending == "done"
