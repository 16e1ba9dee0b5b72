"""Calls the real command line in this process, since starting a Python costs more than most commands."""

import io
import logging
import socket
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import typer

from recif.cli import main

# A shell function that has its caller run the command. They talk on what was standard input.
_FORWARDER = r"""
exec 8<&0 </dev/null >{0}/shell.out 2>{0}/shell.err
recif() {{
    printf '%s\0' "$PWD" "$@" >{0}/args
    echo >&8; read -r recif_code <&8
    cat {0}/out; cat {0}/err >&2
    return "$recif_code"
}}
"""


@cache
def _parser(*command, build=main.application):
    """Typer would read every command's signature again at each call."""
    return typer.main.get_command(build(*command))


def _stream():
    return io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)


def call(args, cwd):
    """Gives the exit code, the output and the errors of `recif ARGS`, with no terminal and no input."""
    out, err, code = _stream(), _stream(), 0
    with pytest.MonkeyPatch.context() as patch, chdir(cwd), redirect_stdout(out), redirect_stderr(err):
        patch.setattr(sys, "argv", ["recif", *map(str, args)])
        patch.setattr(sys, "stdin", _stream())
        patch.setattr(logging.root, "handlers", [])  # Warnings then go to standard error, not to pytest.
        patch.setattr(main, "application", _parser)
        try:
            main.main()
        except SystemExit as ended:
            code = ended.code or 0
    return code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()


def shell(script, cwd):
    """Gives the same of a real `sh`, whose `recif` commands are called in this process."""
    ours, theirs = socket.socketpair()
    with TemporaryDirectory() as name, ours, ours.makefile() as requests:
        folder = Path(name)
        with theirs:
            process = subprocess.Popen(["sh", "-c", _FORWARDER.format(name) + script], cwd=cwd, stdin=theirs)
        for _ in requests:
            place, *args = (folder / "args").read_text().split("\0")[:-1]
            code, out, err = call(args, place)
            (folder / "out").write_text(out)
            (folder / "err").write_text(err)
            ours.sendall(f"{code}\n".encode())
        return process.wait(), (folder / "shell.out").read_text(), (folder / "shell.err").read_text()
