"""Random text rarely reaches far into a parser. Text made of the parser's own tokens does."""

from hypothesis import strategies as st


def soup(*tokens):
    return st.lists(st.sampled_from([*tokens, " ", "\n"]) | st.text(max_size=3), max_size=25).map("".join)


words = st.text("abcxyzé", min_size=1, max_size=6)
sentences = st.lists(words, min_size=1, max_size=5).map(" ".join)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | soup("{", "}", '"', "\\", "```"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=5,
)
