import re
from fractions import Fraction


def parse_size(text):
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmg])(i?))?b", text.lower())):
        raise ValueError(text)
    return int(Fraction(found[1]) * (1024 if found[3] else 1000) ** " kmg".index(found[2] or " "))
