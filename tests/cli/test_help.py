import re

from typer.testing import CliRunner

from recif.cli.main import application


def test_help_opens_with_a_first_day_and_gives_every_command_a_job():
    text = CliRunner().invoke(application(), ["--help"]).output
    sections = dict(re.findall(r"(?m)^(\w[\w ]*):\n((?:  .*\n)+)", text))

    assert list(sections)[:2] == ["Options", "Start here"]
    assert re.findall(r"(?m)^  (\w+)", sections["Start here"]) == ["demo", "doctor", "run", "diff", "apply"]
    assert "Other" not in sections, "Add the new command to a job in cli/main.py."


def test_the_help_that_builds_no_flags_is_the_same():
    quick, whole = (CliRunner().invoke(application(first), ["--help"]).output for first in ("--help", ""))

    assert quick == whole
