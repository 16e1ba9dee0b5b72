"""The faults. Each says whether it found something to strike."""

import signal
import time
from contextlib import suppress

import psutil
from faults.user import User
from support.project import eventually


class Injector:
    def __init__(self, ground, dice, pace):
        """`pace` is the most records that a run may write between two faults."""
        self.ground, self.dice, self.pace = ground, dice, pace
        self.struck = {"agent": set(), "supervisor": set()}
        """The sessions whose agent, or supervisor, was killed."""
        self.published = {}
        """The tokens that each session had on disk before its supervisor was killed."""
        self.troubled = False
        """Whether the present coordinator has been given a reason to stop."""
        self.filled = False
        self.user = User(ground)
        self.cut = []
        """Whole records that were torn after the fact."""

    def wait_for_a_moment(self):
        ground = self.ground
        target = len(ground.lines()) + self.dice.randint(1, self.pace)
        eventually(lambda: len(ground.lines()) >= target or not ground.running, 600)
        time.sleep(self.dice.uniform(0, 0.1))

    def _signal(self, number):
        if not self.ground.running:
            return False
        self.troubled = True
        self.ground.coordinator.send_signal(number)
        eventually(lambda: not self.ground.running, 600)
        return True

    def _kill_one(self, wanted):
        def targets():
            # One blow for each step of an agent, so that none runs out of attempts.
            spared = {session.partition("-")[0] for session in self.struck[wanted]}
            found = self.ground.processes()
            return [each for each in found if each[1] == wanted and each[2].partition("-")[0] not in spared]

        while self.ground.running:
            if found := targets():
                process, _, session = self.dice.choice(found)
                time.sleep(self.dice.uniform(0, 0.15))
                progress = self.ground.session_file(session, "progress.json")
                with suppress(psutil.Error):
                    process.kill()
                    self.struck[wanted].add(session)
                    self.published[session] = progress["usage"]["input_tokens"] if progress else 0
                    return True
            time.sleep(0.03)
        return False

    def kill_coordinator(self):
        return self._signal(signal.SIGKILL)

    def interrupt(self):
        return self._signal(signal.SIGINT)

    def commit_on_the_branch(self):
        return self.ground.running and self.user.commit_on_the_branch()

    def kill_agent(self):
        return self._kill_one("agent")

    def kill_supervisor(self):
        return self._kill_one("supervisor")

    def kill_everything(self):
        """Git and checks too, in the middle of whatever they were doing."""
        if not self.kill_coordinator():
            return False
        for _, part, session in self.ground.kill_all():
            self.struck.get(part, set()).add(session)
        return True

    def fill_disk(self):
        """Until the coordinator gives up. With no disk of our own, it restarts under a file-size limit."""
        ground = self.ground
        if not ground.running:
            return False
        self.troubled = self.filled = True
        if not ground.mounted:
            self.kill_coordinator()
            ground.coordinator.communicate()
            ground.start(file_size=ground.journal.stat().st_size + self.dice.randrange(3000))
            eventually(lambda: not ground.running, 600)
            return True
        ballast = ground.disk / "ballast"
        with ballast.open("wb", buffering=0) as file:
            while ground.running:
                with suppress(OSError):
                    while file.write(bytes(1 << 20)):
                        pass
                time.sleep(0.02)
        ballast.unlink()
        return True

    def tear_journal(self):
        """Half of a record that was being written or, harsher than any crash, of the last whole one."""
        lines = self.ground.lines()
        whole, last = b"".join(line + b"\n" for line in lines), lines[-1]
        if self.dice.random() < 0.5 and len(lines) > 1 + max((len(self.cut), *self.cut)):
            whole = whole[: -len(last) - 1]
            self.cut.append(len(lines) - 1)
        self.ground.journal.write_bytes(whole + last[: self.dice.randint(1, len(last))])
        return True

    def leave_locks(self):
        """Wherever a git command of the run takes one."""
        git, run = self.ground.root / ".git", self.ground.journal.parent.name
        places = [git / "refs/heads/recif" / run, git / "refs/heads/recif-audit" / run]
        places += [git / "refs/recif" / run / name for name in ("pending", "history")]
        for index in self.ground.disk.glob("recif/worktrees/*/*.index"):
            places += [index, index.with_suffix(".index.draft")]
        for started in self.ground.records("session_started"):
            folder = git / "refs/recif" / run / started["agent"].replace("/", ".")
            places += [folder / started["session"], folder / "team"]
        for place in [*places, git / "packed-refs"] if self.dice.random() < 0.3 else places:
            place.parent.mkdir(parents=True, exist_ok=True)
            place.with_name(f"{place.name}.lock").touch()
        return True
