"""The run that faults are aimed at: a plan, a sub-team, a dependency, a repair, a conflict and reviews."""

import json
import random
import time
from collections import defaultdict

from support.scripted_model import ScriptedModel

CHECKS = {name: f"grep -qx right {name}.txt" for name in ("left", "right", "sloppy", "last")}


def _task(name, **more):
    return {"name": name, "goal": f"Write {name}.txt", "checks": [CHECKS[name]], **more}


PLAN = {
    "tasks": [
        {"name": "pair", "goal": "Write both sides", "tasks": [_task("left"), _task("right")]},
        _task("sloppy"),
        _task("last", needs=["pair"]),
    ]
}


def fact(session):
    """What a session proposes for memory."""
    return f"The marker of {session.replace('/', ' ').replace(':', ' ')} is on the first line."


class Model(ScriptedModel):
    """Bills each reply to its session. A lying one has `last` claim success and never earn it."""

    def __init__(self, seed, lying):
        super().__init__([self._reply])
        self.lying, self._seed = lying, seed
        self.bills = defaultdict(list)
        """The tokens of each reply, by session."""
        self.launches = defaultdict(set)
        """The processes that have spoken for each session."""

    def _reply(self, task):
        dice = random.Random(f"{self._seed} {task['session']} {task['turn']}")
        tokens = dice.randrange(100, 1000)
        self.launches[task["session"]].add(task["process"])
        time.sleep(dice.uniform(0, 0.08))
        self.bills[task["session"]].append(tokens)
        return {"text": json.dumps(self._action(task) if task["turn"] else {}), "usage": (tokens, 0, 0, 0)}

    def _action(self, task):
        name, step = task["agent"].rpartition("/")[2], task["step"]
        if step == "resolve":
            return {"write": {"both.txt": "left\nright\n"}, "say": "Kept both sides."}
        if step != "work":
            replies = {"plan": PLAN, "review": {"score": 9, "problems": []}}
            return {"say": json.dumps(replies.get(step, {"verdicts": []}))}
        wrong = (name, task["attempt"]) == ("sloppy", 1) or (name == "last" and self.lying)
        files = {f"{name}.txt": f"wrong {task['attempt']}\n" if wrong else "right\n"}
        files |= {"both.txt": f"{name}\n"} if name in ("left", "right") else {}
        events = json.dumps([{"text": fact(task["session"]), "evidence": [f"{name}.txt:1"]}])
        return {"write": files, "say": f"All checks pass.\n\n## Memory Events\n```json\n{events}\n```"}
