"""Calls the real command line in this process, since starting a Python costs more than most commands."""

import io
import logging
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout

import pytest

from recif.cli.main import main


def _stream():
    return io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)


def call(args, cwd):
    """Gives the exit code, the output and the errors of `recif ARGS`, with no terminal and no input."""
    out, err, code = _stream(), _stream(), 0
    with pytest.MonkeyPatch.context() as patch, chdir(cwd), redirect_stdout(out), redirect_stderr(err):
        patch.setattr(sys, "argv", ["recif", *map(str, args)])
        patch.setattr(sys, "stdin", _stream())
        patch.setattr(logging.root, "handlers", [])  # Warnings then go to standard error, not to pytest.
        try:
            main()
        except SystemExit as ended:
            code = ended.code or 0
    return code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()
