"""The two readers of shell commands. Nothing here is run: they are only read."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.texts import soup, words

from recif.core.formats import shell
from recif.core.session import Permissions
from recif.runtimes.guard.commands import refusal
from recif.workspace.commands import missing_program, named_files

NESTINGS = ["( {} )", "{{ {}; }}", "true && {}", "{} | cat", "echo $( {} )", "if true; then {}; fi", "ls\n{}"]
arguments = st.lists(st.text("ab é'\"$`\\*;&|<>(){}#~!=\n", max_size=6), max_size=4)
scripts = soup(
    "sh -c ",
    "cd ",
    "echo ",
    "'",
    '"',
    "`",
    "$(",
    "${",
    "$'",
    "\\",
    "(",
    ")",
    "}",
    ";",
    "&&",
    "|",
    ">",
    "<<",
    "<<<",
    "E",
    "a=",
    "$a",
    "~",
)


@given(st.lists(arguments, min_size=1, max_size=3), st.sampled_from(["; ", " && ", " | ", "\n"]))
def test_quoted_words_come_back_as_they_were(commands, separator):
    commands = [["echo", *each] for each in commands]

    assert [each.words for each in shell.parse(separator.join(map(shlex.join, commands)))] == commands


@given(st.lists(st.sampled_from([*NESTINGS, "sh -c"]), max_size=4))
def test_a_command_is_judged_alike_however_it_is_nested(nestings):
    def allowed(command):
        for nesting in nestings:
            command = f"sh -c {shlex.quote(command)}" if nesting == "sh -c" else nesting.format(command)
        return refusal(command, Permissions(), "/worktree") is None

    assert (allowed("git status"), allowed("git push")) == (True, False)


@given(scripts)
def test_any_text_is_judged_and_cannot_excuse_what_comes_before_it(text):
    assert refusal(f"git push\n{text}", Permissions(), "/worktree")
    assert (denial := refusal(text, Permissions(), "/worktree")) is None or denial.reason


@given(
    words, st.lists(words, max_size=2), st.sampled_from(["", "CI=1 ", "timeout 5 ", "uv run "]), st.booleans()
)
def test_a_check_names_its_test_from_any_folder(name, folders, wrapper, inline):
    command = " && ".join(
        [*(f"cd {each}" for each in folders), f"{wrapper}pytest -q test_{name}.py::one {name}.py"]
    )

    assert named_files(f"sh -c {shlex.quote(command)}" if inline else command) == {
        "/".join([*folders, f"test_{name}.py"])
    }


@given(scripts, words)
def test_a_missing_program_is_named_only_by_the_output(command, program):
    assert missing_program(command, 127, f"sh: 1: {program}: not found") == program
    assert missing_program(command, 1, "1 test failed") is None
    assert "" not in named_files(command)


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("sh check.sh", "check.sh"),
        ("sh -e check.sh", "check.sh"),
        ("bash -euo pipefail check.sh -c", "check.sh"),
        ("bash +x -o errexit -- check.sh", "check.sh"),
        ("bash -ec 'cd ci && ./check.sh'", "ci/check.sh"),
        ("sh < check.sh", "check.sh"),
        ("/usr/bin/env -u CI A=1 timeout -s KILL 5 sh check.sh 2>&1 >log", "check.sh"),
        ("uv -q run --with rich python3.12 -W error check.py -n", "check.py"),
        ('script=check.sh; sh "$script"', "check.sh"),
        ("(cd web && node check.js) && sh check.sh", "web/check.js check.sh"),
        ("for each in tests/a.py tests/b.py; do python $each; done", "tests/a.py tests/b.py"),
        ("[ -s tests/golden ] && python -m app < tests/input", "tests/golden tests/input"),
        ("sh check.sh && (", "check.sh"),
        ("sh -n install.sh; node --check app.js; python -m py_compile app.py; perl -ne 1 data", ""),
    ],
)
def test_a_check_names_its_script_however_it_is_started(command, named):
    assert named_files(command) == set(named.split())
