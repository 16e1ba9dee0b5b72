"""A run as plain lines, one for each event that a person would care about."""

from __future__ import annotations

from recif.core import events as e
from recif.core.brief import Charter, Check
from recif.core.config.schema import PROFILES, Limits
from recif.core.formats.text import headline
from recif.core.plan import Plan
from recif.core.prompts import render
from recif.core.translation import language, shown, term, tr


def _describe_check(check: Check, folder: str) -> str:
    origins = {"detected": tr("detected"), "model": tr("from a model")}
    said = f"{check.command} ({origins[check.origin]})" if check.origin in origins else check.command
    return tr("{check} in {folder}", check=said, folder=folder) if folder and check.folder else said


def describe_start(charter: Charter, limits: Limits) -> list[tuple[str, str]]:
    """What a person should see before anything is spent."""
    config, setup = charter.config, charter.setup
    models = {
        profile: " ".join(filter(None, (name, runtime.model)))
        for profile in PROFILES
        for name, runtime in list(config.runtimes_for(profile).items())[:1]
    }
    others = [
        tr("{model} to {profile}", model=model, profile=profile)
        for profile, model in models.items()
        if model != models["build"]
    ]
    checks = [_describe_check(check, charter.folder) for check in charter.brief.checks]
    rows = [
        (tr("Goal"), headline(charter.brief.goal, 100)),
        (tr("Team"), charter.team.name if charter.team else ""),
        (tr("Runtime"), ", ".join([models["build"], *others])),
        (tr("Limits"), shown(limits)),
        (tr("Setup"), tr("{command} (inferred)", command=setup) if setup and config.setup is None else setup),
        *((tr("Check"), check) for check in checks or [tr("none for the whole goal")]),
        *((tr("Note"), shown(notice)) for notice in charter.notices),
    ]
    return [row for row in rows if row[1]]


def _check(ran: e.CheckRan) -> str:
    results = {0: tr("flaky") if ran.flaky else tr("passed"), None: tr("timed out")}
    values = {"result": results.get(ran.exit_code, tr("failed")), "command": headline(ran.check.command)}
    if ran.only:
        return tr("replayed tests {result}: {command}", **values)
    if ran.reused:
        return tr("kept baseline {result}: {command}", **values)
    return tr("check {result}: {command}", **values)


def _because(fact: str, reason: str) -> str:
    return f"{fact}. {headline(reason, 160)}".rstrip(". ")


def _plan(plan: Plan) -> str:
    names = ", ".join(task.name for task in plan.tasks)
    shape = tr("splits into {tasks}", tasks=names) if names else tr("works alone")
    traits = [plan.sector, *(term(each) for each in (plan.complexity, plan.topology) if each != "auto")]
    said = headline(", ".join(filter(None, traits)))
    return _because(f"{shape} ({said})" if said else shape, plan.reason)


def narrate(event: e.Event) -> str | None:
    match event:
        case e.Planned():
            return _plan(event.plan)
        case e.SessionStarted():
            return tr("{step} session, attempt {attempt}", step=term(event.step), attempt=event.attempt)
        case e.SessionEnded(result=result) if result.ending != "done":
            ended = tr("session ended early ({ending}).", ending=term(result.ending))
            return f"{ended} {headline(shown(result.detail), 160)}"
        case e.CheckRan():
            return _check(event)
        case e.Proved():
            return tr("proof: {level}", level=term(event.level))
        case e.Judged(score=float(score)):
            return tr("{judge}: {score:g} out of 10", judge=term(event.judge), score=score)
        case e.Rejected():
            return tr("sent back: {reason}", reason=headline(shown(event.reason), 160))
        case e.Bounced(conflicts=[_, *_]):
            return tr("conflict in {files}", files=headline(", ".join(event.conflicts)))
        case e.TakenIn():
            return tr("goes on from your commit {commit}", commit=event.tip[:12])
        case e.AgentEnded():
            return _because(term(event.status), shown(event.reason))
    return _words(event)


def _words(event: e.Event) -> str | None:
    match event:
        case e.Noted():
            return headline(shown(event.text), 300)
        case e.Sent():
            text = headline(event.text, 160)
            return tr("{kind} to {agent}: {text}", kind=term(event.kind), agent=party(event.to), text=text)
        case e.Asked():
            return tr("asks you: {question}", question=headline(shown(event.title), 200))
        case e.Answered():
            return _because(tr("a person agreed") if event.approved else tr("a person refused"), event.text)
        case e.Told():
            return tr("a person says: {text}", text=headline(event.text, 160))
    return None


def party(path: str) -> str:
    """Names the sender or the receiver of a message."""
    return term("person") if path == e.PERSON else path


def question_text(asked: e.Asked) -> str:
    """Gives what a person is asked to decide on, in their language."""
    return render("checkpoint", plan=asked.plan) if asked.plan and language() else shown(asked.text)
