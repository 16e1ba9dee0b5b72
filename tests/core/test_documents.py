"""The readers of what people write: text files, documents and Markdown headers."""

import json
from io import StringIO

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from support.texts import sentences, soup, words

from recif.core.errors import InputError
from recif.core.formats import documents, frontmatter
from recif.core.plan import PlanFile
from recif.core.system.files import decode
from recif.teams import headers

MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
line_ends = st.sampled_from(["\n", "\r\n", "\r"])
keys = st.text("abcxyz_", min_size=1, max_size=5)
values = soup("---", ": ", "#", '"', "\\", "\x85", "\u2028", "\x7f", "🐠")
syntax = soup(
    *(
        "---\n",
        "goal",
        "tasks",
        "name",
        "description",
        "version",
        "1",
        "²",
        ": ",
        " = ",
        "- ",
        "? ",
        "\t",
        "<<",
    ),
    *(
        "[",
        "]",
        "{",
        "}",
        ",",
        '"',
        "'",
        "#",
        "|",
        "&a ",
        "*a",
        "!!set ",
        "!!binary ",
        "!!omap ",
        "%YAML 9.9",
    ),
)


def as_yaml(data):
    YAML(typ="rt").dump(data, text := StringIO())
    return text.getvalue()


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")),
    st.sampled_from(MARKED),
    line_ends,
)
def test_text_with_a_byte_order_mark_reads_the_same(text, encoding, line_end):
    assert decode(("\ufeff" + text.replace("\n", line_end)).encode(encoding)) == text


@given(st.lists(sentences, min_size=1), st.sampled_from([*MARKED[:3], "cp1252"]), line_ends)
def test_western_text_needs_no_mark(lines, encoding, line_end):
    lines = ["# Le résumé du projet", *lines]

    assert decode(line_end.join(lines).encode(encoding)) == "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "encodings"),
    [
        ("Исправь ошибку в разборе дат и добавь тест.", "cp1251 koi8-r cp866 utf-16-le"),
        ('goal = "Исправь тест"\nchecks = ["pytest -q"]\n', "cp1251"),
        ("日付の解析のバグを修正して、テストを追加してください。", "shift_jis euc_jp"),
        ("修复日期解析中的错误并添加测试。", "gbk"),
        ("Popraw błąd w źródle i dodaj test, proszę. Dziękuję.", "cp1250"),
        ("déjà vu", "cp1252"),
        ("Où ça ?", "cp1252"),
        ("perché è così", "cp1252"),
        ("BMW starts like a bitmap, and \x1b[31mthis\x1b[0m is a log", "utf-8"),
    ],
)
def test_text_in_an_older_encoding_reads_as_it_was_written(text, encodings):
    assert {decode(text.encode(each)) for each in encodings.split()} == {text}


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes(range(256)), bytes(range(1, 256)), b"\0"]
)
def test_binary_data_is_not_text(data):
    assert decode(data) is None


@given(st.binary())
def test_any_bytes_are_clean_text_or_none(data):
    text = decode(data) or ""

    assert not {"\0", "\r"} & set(text)
    assert not text.startswith("\ufeff")


@given(
    st.dictionaries(
        keys, sentences | st.lists(sentences) | st.dictionaries(keys, sentences), min_size=1, max_size=4
    ),
    st.sampled_from([json.dumps, tomlkit.dumps, as_yaml]),
)
def test_the_three_formats_are_told_apart_and_read_alike(data, dump):
    assert documents.parse(dump(data), "plan") == data


@given(syntax, st.sampled_from(["", ".toml", ".json", ".yaml"]))
def test_any_text_is_a_plan_or_an_error_with_the_file_and_a_fix(text, suffix):
    try:
        data = documents.parse(text, "the file", suffix)
        documents.refuse_newer(data.get("version"), 1, "the file")
        documents.validate(PlanFile, data, "the file", text)
    except InputError as error:
        refusal = error
    else:
        return
    assert refusal.problem.startswith("the file")
    assert refusal.fix


@given(st.dictionaries(keys, values, max_size=3), soup("---", "a: b"))
def test_a_header_reads_back_as_it_was_written(fields, body):
    assert frontmatter.read(frontmatter.write(fields, body), "page") == (fields, body.strip())


@given(st.dictionaries(keys, values | st.lists(values, max_size=2), max_size=3), soup("---", "a: b"))
def test_what_the_importer_writes_needs_no_repair_by_either_reader(fields, body):
    text = frontmatter.write(fields, body)

    assert headers.read(text) == headers.Page(fields, body.strip())
    assert frontmatter.read(text, "page")[0] == fields


@given(syntax, words)
def test_the_importer_keeps_the_body_under_any_header(header, body):
    assert headers.read(f"---\n{header}\n---\n{body}").body.endswith(body)


@given(st.lists(st.tuples(words, st.sampled_from([": ", " #", ", ", " - ", "'"])), max_size=4), words)
def test_the_importer_reads_an_unquoted_description_to_its_end(parts, last):
    description = "".join(word + mark for word, mark in parts) + last

    assert headers.read(f"---\ndescription: {description}\nname: x\n---\n").fields == {
        "description": description,
        "name": "x",
    }


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("padding", range(4))
def test_a_stray_nul_does_not_make_text_utf_16(encoding, padding):
    text = f"Écris le code{' ' * padding}\0\nSois précis, teste chaque changement, et relis tout à la fin.\n"

    assert decode(text.encode(encoding)) is None
