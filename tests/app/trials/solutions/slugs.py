import re
import unicodedata


def slugify(text):
    plain = "".join(each for each in unicodedata.normalize("NFD", text) if not unicodedata.combining(each))
    if not (words := re.findall("[a-z0-9]+", plain.lower())):
        raise ValueError(text)
    return "-".join(words)
