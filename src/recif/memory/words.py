"""Reads English, French and code identifiers into terms that can be compared."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

_ENGLISH = """
a about after all also am an and any are as at be because been before being both but by can could did do does
doing each for from had has have having he her here hers him his how i if in into is it its just may me might
more most much must my no nor not of off on once only onto or other our out over own per s shall she should so
some such t than that the their them then there these they this those through to too under until up us very
use used uses using via was we were what when where which while who whom whose why will with would you your
d ll m re ve
"""
_FRENCH = """
au aux avec c ce ces cet cette chaque comme comment dans de des doit doivent donc dont du elle elles en entre
est et etait ete etre faut il ils j je l la le les leur leurs lui mais mes moi mon n ne ni nos notre nous ont
ou par pas peut pour pourquoi qu quand que quel quelle quelles quels qui quoi sa sans se ses si sont sur tous
tout toute toutes tu un une utilise utilisent vos votre vous y
"""
_ENGLISH_WORDS, _FRENCH_WORDS = frozenset(_ENGLISH.split()), frozenset(_FRENCH.split())
STOP_WORDS = _ENGLISH_WORDS | _FRENCH_WORDS

_TOKEN = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_ENDING = re.compile(
    r"(?<=\w{3})(?:issement|issant|issons|issent|ement|ation|ateur|atrice|aient|erait|eront|ing|ion|ment|ance"
    r"|ence|euse|eur|ait|ant|ent|era|ez|ee|er|ed|ir|li|on|e)$"
)
_LEAD_IN = re.compile(
    r"^(?:as (?:noted|recalled|remembered|before)|according to memory|from memory|remember(?: that)?"
    r"|note that|reminder|confirmed|note|rappel|pour m[ée]moire|d'après la mémoire)"
    r"(?:\s*[,:]|(?<=that))\s+"
)


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.replace("œ", "oe")))
    return _UNSPACED.sub(r" \g<0> ", bare)


@lru_cache(1 << 16)
def _words_of(token: str) -> tuple[str, ...]:
    parts = _PART.findall(token) if token.isascii() else []
    found = [*parts, token] if len(parts) > 1 else [token]
    return tuple(word for each in found if (word := each.replace("_", "").lower()))


def words(text: str) -> list[str]:
    """Splits text into words, in lower case and without accents. An identifier gives its parts too."""
    return [word for token in _TOKEN.findall(_unaccented(text)) for word in _words_of(token)]


@lru_cache(1 << 16)
def root(word: str) -> str:
    """A rough stem for both languages, so that `déployons` meets `déploiement`, and `journaux` `journal`."""
    if not word.isalpha() or len(word) < 4:
        return word
    word = re.sub(r"(?<=[^e])aux$", "al", word).replace("y", "i")
    word = _ENDING.sub("", re.sub(r"(?<=[^s])s$|(?<=u)x$", "", word))
    word = _ENDING.sub("", re.sub("onn$", "on", word)) if len(word) > 6 else word
    return re.sub(r"(?<=\w{4})i$|(?<=\w\w(\w))\1$", "", word)


def keywords(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


def terms(text: str) -> set[str]:
    return {root(word) for word in keywords(text)}


def _french_lead(text: str) -> int:
    return sum((word in _FRENCH_WORDS) - (word in _ENGLISH_WORDS) for word in words(text))


def is_french(text: str) -> bool:
    return _french_lead(text) > 0


def is_english(text: str) -> bool:
    """A few words may be neither: `d` and `a` are also French, so an accent outweighs them."""
    return _french_lead(text) + 2 * bool(re.search("[àçéèê]", text.lower())) < 0


def spelled_out(text: str, other: str) -> str:
    """Replaces each acronym by the words of `other` that it may stand for."""

    def spell(acronym: re.Match[str]) -> str:
        letters, theirs = acronym[1].lower(), keywords(other)
        at = -1 if letters in theirs else "".join(word[0] for word in theirs).find(letters)
        return acronym[0] if at < 0 else " ".join(theirs[at : at + len(letters)])

    return re.sub(r"\b([A-Z]{2,5})s?\b", spell, text)


def numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)*", re.sub(r"(?<=\d)[_,\u202f\u00a0](?=\d{3}\b)", "", text)))


def figures_differ(one: str, other: str) -> bool:
    """Whether each has a figure that the other lacks."""
    return bool(numbers(one) - numbers(other) and numbers(other) - numbers(one))


def identifiers(text: str) -> set[str]:
    """Finds the words that can only be names from code."""
    shaped = re.findall(r"`(\w+)|\b(\w+)\(|\b([^\W_]+_\w+|[A-Za-z][a-z]+[A-Z]\w*)", text)
    return {"".join(groups).replace("_", "").lower() for groups in shaped}


@lru_cache(64)
def wording(text: str) -> str:
    """Reduces text to a key that is equal only for the same words and signs in the same order."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    plain = " ".join(re.sub(r"[`\"“”«»]|\*\*", "", plain).split())
    return _LEAD_IN.sub("", plain).rstrip(" .!;")


def paths_in(text: str) -> set[str]:
    """Finds what looks like the path of a file or a folder."""
    found = re.findall(
        r"(?<![\w./:-])(?:[\w.-]*/[\w./-]*\w/?|[\w-]+/|[\w-]{2,}(?:\.[\w-]+)*\.[a-z]{1,5}\b)", text
    )
    return {path.removeprefix("./") for path in found}
