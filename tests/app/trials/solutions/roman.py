DIGITS = ("", "a", "aa", "aaa", "ab", "b", "ba", "baa", "baaa", "ac")


def to_roman(number):
    if not 0 < number < 4000:
        raise ValueError(number)
    places = zip(f"{number:04}", ("M??", "CDM", "XLC", "IVX"), strict=True)
    return "".join(DIGITS[int(digit)].translate(str.maketrans("abc", signs)) for digit, signs in places)


NUMERALS = [to_roman(number) for number in range(1, 4000)]


def from_roman(text):
    return NUMERALS.index(text.upper()) + 1
