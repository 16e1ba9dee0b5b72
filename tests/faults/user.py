"""What the user does to their repository while a run is under way. Each says whether it could be done."""

import shutil

from support.project import eventually

IDENTITY = ("-c", "user.name=Tester", "-c", "user.email=tester@example.org")


class User:
    def __init__(self, ground):
        self.ground = ground
        self.commits = []
        """Those that they made on the run's branch."""
        self.looks = []
        """What their checkout of the run's branch was like when they made it, and when they left it."""
        self.wiped = set()
        """The sessions that were unrecorded when RECIF_HOME was deleted."""
        self._checkout, self._first_look = ground.disk / "look", None

    @property
    def _branch(self):
        return f"recif/{self.ground.journal.parent.name}"

    def commit_on_the_branch(self):
        """As a push from another clone would."""
        git, name = self.ground.git, f"person-{len(self.commits)}.txt"
        if self._first_look or not (tip := git("rev-parse", "--verify", self._branch)):
            return False
        blob = git("hash-object", "-w", "README.md")
        tree = git("mktree", stdin=f"{git('ls-tree', tip)}\n100644 blob {blob}\t{name}\n")
        commit = git(*IDENTITY, "commit-tree", "-p", tip, "-m", f"Add {name}", tree)
        if git("update-ref", f"refs/heads/{self._branch}", commit, tip) is None:
            return False
        self.commits.append(commit)
        return True

    def _look(self):
        return [
            self.ground.git("-C", self._checkout, *each) for each in (["rev-parse", "HEAD"], ["status", "-s"])
        ]

    def check_out_the_branch(self):
        """They keep it until the next time, or until the run is over."""
        if self._first_look:
            return self.leave_the_branch()
        if self.ground.git("worktree", "add", self._checkout, self._branch) is None:
            return False
        self._first_look = self._look()
        return True

    def leave_the_branch(self):
        if self._first_look:
            self.looks.append((self._first_look, self._look()))
            shutil.rmtree(self._checkout)
            self.ground.git("worktree", "prune")
            self._first_look = None
        return False

    def collect_garbage(self):
        git = self.ground.git
        git("reflog", "expire", "--expire=now", "--expire-unreachable=now", f"refs/heads/{self._branch}")
        # A stale lock stops `gc` before it prunes.
        return git("gc", "--prune=now") is not None or None not in (git("repack", "-ad"), git("prune"))

    def move_the_project(self):
        ground = self.ground
        ground.root = ground.root.rename(ground.root.with_name(f"{ground.root.name}+"))
        ground.git("worktree", "repair")
        return True

    def delete_recif_home(self):
        ground = self.ground
        ended = {record["key"] for record in ground.records("session_ended")[:-1]}
        started = {f"{each['agent']}:{each['session']}" for each in ground.records("session_started")}
        self.wiped |= started - ended
        home = ground.disk / "recif"
        eventually(lambda: shutil.rmtree(home, ignore_errors=True) or not home.exists())
        return True
