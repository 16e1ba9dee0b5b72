"""Runs the command in a real pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import termios

from support.project import RECIF, eventually

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")


class Terminal:
    def __init__(self, project, *args, env=None):
        self._screen, line = pty.openpty()
        termios.tcsetwinsize(line, (40, 110))
        env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"} | (env or {})
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), line)
        self.process = subprocess.Popen(
            [RECIF, *args], cwd=project.root, env=env, start_new_session=True, **streams
        )
        project.started.append(self.process)
        self._line, self.raw, self._seen = line, b"", 0

    @property
    def text(self):
        while select.select([self._screen], [], [], 0)[0]:
            self.raw += os.read(self._screen, 65536)
        return ESCAPES.sub("", self.raw.decode(errors="ignore"))

    def expect(self, pattern):
        """Waits for the pattern in what has come since the last one."""
        try:
            self._seen = eventually(lambda: re.compile(pattern).search(self.text, self._seen), 60).end()
        except AssertionError:
            raise AssertionError(f"{pattern!r} never came in:\n{self.text[-3000:]}") from None

    def answer(self, pattern, keys=""):
        self.expect(pattern)
        os.write(self._screen, f"{keys}\r".encode())

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if not error:
            eventually(lambda: self.text is not None and self.process.poll() is not None)
            self.code, self.output = self.process.returncode, self.text
        os.close(self._screen)
        os.close(self._line)
