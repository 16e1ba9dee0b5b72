"""What is certainly not worth remembering. Anything doubtful is left to the evidence and the curator."""

from __future__ import annotations

import re
from dataclasses import dataclass

from recif.core.secrets.leaks import find_leaks, without_leaks
from recif.core.secrets.masking import MASK, Masker
from recif.core.system.places import OWN_FOLDER
from recif.core.translation import stored
from recif.memory.records import CHANGES, MALFORMED, Proposal
from recif.memory.words import keywords, wording

WITHHELD = "(withheld)"
_LONGEST = 1200
_LONGEST_DOCUMENT = 20_000

_DID = (
    r"added|implemented|created|updated|fixed|finished|completed|wrote|written|made|ran|changed|removed|edited"
    r"|refactored|renamed|reviewed|checked|read|looked|tested|verified|committed|modified|delivered"
)
_CHATTER = re.compile(
    rf"(?:i|we)(?:'ve| have)? (?:just |now |also |successfully )?(?:{_DID})\b|successfully "
    rf"|(?:{_DID}) (?:the|a|an|all|some|this|support|tests?|\S+\.\w+)(?: |$)"
    r"|(?:i am|i'm|i will|i'll|let me|now (?:i|running|working)"
    r"|(?:currently |still )?working on|starting (?:to|work))\b"
    r"|(?:done|ok|finished|completed?|success|terminé|fini|status|progress)(?:$|[.,:!])"
    r"|(?:the |this |my )?(?:task|work|job|implementation|step|changes?|everything)(?: \d+)? "
    r"(?:is |are |was |has been )?(?:now )?(?:done|complete|finished|ready|in progress|works|looks|went)"
    r"|(?:all )?(?:the )?(?:\d+ )?(?:unit )?(?:tests?|checks?|build|ci)(?: suite)? "
    r"(?:are |is |now |still |all )*"
    r"(?:pass(?:e[sd]|ing)?\b(?! (?:an? |--?\w|\w+_\w))|green|succe)"
    r"|no (?:issues|problems|errors|changes)(?: were)? (?:found|needed)|ready for review|looks good"
    r"|j'ai |nous avons (?:ajouté|terminé|corrigé|fini)|je (?:vais|suis en train|travaille)|en cours"
    r"|(?:tous )?les tests (?:passent|sont (?:au )?verts?)"
    r"|(?:la |le )?(?:tâche|travail) (?:est )?(?:termin|fini)"
    r"|tout fonctionne"
)
# A reason or a condition turns a report into something that can be used again.
_EXPLAINS = re.compile(
    r"\b(?:because|since|only|unless|when|if|must|otherwise|so that|instead|rather|why|even|without"
    r"|parce|car|seulement|que|si|sauf|quand|sinon|plutôt|sans)\b"
)


@dataclass(frozen=True)
class Refusal:
    rule: str
    reason: str


def _leak(proposal: Proposal, masker: Masker) -> Refusal | None:
    parts = proposal.text, proposal.subject, *proposal.evidence, *proposal.replaces, *proposal.data.values()
    text = "\n".join(map(str, parts))
    kinds = {leak.kind for leak in find_leaks(text)}
    if "secret" in kinds or MASK in text or masker.variables_in(text) or "sensitivity" in proposal.data:
        return Refusal("secret", stored("It held a secret, so its text was not kept."))
    return Refusal("machine-path", stored("It names a path on one machine.")) if kinds else None


def made_safe(proposal: Proposal, masker: Masker) -> tuple[Proposal, Refusal | None]:
    """The proposal as it may be written to disk, and why it goes no further, if it does not."""
    if (refusal := _leak(proposal, masker)) and refusal.rule == "secret":
        return Proposal(kind=proposal.kind, text=WITHHELD, scope=proposal.scope), refusal
    if refusal:
        text, evidence = without_leaks(proposal.text), [*map(without_leaks, proposal.evidence)]
        return Proposal(
            kind=proposal.kind, text=text[:_LONGEST], scope=proposal.scope, evidence=evidence
        ), refusal
    if proposal.kind == MALFORMED:
        refusal = Refusal(
            MALFORMED, stored("The block could not be read: {problem}.", problem=proposal.data.get("problem"))
        )
        return proposal.model_copy(update={"text": proposal.text[:_LONGEST]}), refusal
    return proposal, None


def _echoes(said: str, prompt: str) -> bool:
    said = re.sub(r"^(?:the (?:task|goal|user \w+)(?: is| was)?(?: me)?(?: to|:)|la tâche est de) ", "", said)
    return bool(re.search(rf"(?<!\w){re.escape(said)}(?!\w)", prompt)) if said in prompt else False


def junk(proposal: Proposal, prompt: str) -> Refusal | None:
    said = wording(proposal.text)
    if len(said) > (_LONGEST_DOCUMENT if proposal.kind in (*CHANGES, "procedure") else _LONGEST):
        return Refusal("too-long", stored("It is too long to be one thing learned."))
    if proposal.kind in CHANGES:
        return None
    if len(keywords(said)) < 2 or (_CHATTER.match(said) and not _EXPLAINS.search(said)):
        return Refusal("chatter", stored("It reports on the work, and teaches nothing."))
    if _echoes(said, wording(prompt)):
        return Refusal("echo", stored("It repeats the prompt."))
    if proposal.evidence and all(
        re.match(rf"(?i)memory\b(?![./])|\{OWN_FOLDER}/(?!context/)", cited) for cited in proposal.evidence
    ):
        return Refusal("echo", stored("Its only evidence is memory itself."))
    return None
