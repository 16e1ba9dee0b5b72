"""Starts supervisors by forking one warm process: a new interpreter costs more than all else in a task."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence

SUPERVISOR = "recif.runtimes.supervisor"
_MESSAGE = 4096  # One size for all, since a stream has no boundaries of its own.
_DESCRIPTORS = 4


class Launcher:
    def __init__(self) -> None:
        self._turn = threading.RLock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket, dict[str, str]] | None = None

    def warm(self) -> socket.socket:
        """Supervisors get the environment of the warm process, so it is replaced if ours has changed."""
        with self._turn:
            if self._running and (self._running[0].poll() is not None or self._running[2] != os.environ):
                self.dismiss()
            if not self._running:
                ours, theirs = socket.socketpair()
                with theirs:
                    argv, nowhere = [sys.executable, "-P", "-m", SUPERVISOR], subprocess.DEVNULL
                    process = subprocess.Popen(
                        argv,
                        cwd="/",
                        stdin=theirs.fileno(),
                        stdout=nowhere,
                        stderr=nowhere,
                        start_new_session=True,
                    )
                self._running = process, ours, dict(os.environ)
            return self._running[1]

    def launch(self, folder: str, descriptors: Sequence[int]) -> None:
        """The descriptors are its three standard streams, then a lock, which holds all the way."""
        message = [os.fsencode(folder).ljust(_MESSAGE, b"\0")]
        with self._turn:
            try:
                socket.send_fds(self.warm(), message, descriptors)
            except ConnectionError:
                self.dismiss()
                socket.send_fds(self.warm(), message, descriptors)

    def dismiss(self) -> None:
        """The supervisors that it started go on."""
        with self._turn:
            if self._running:
                (process, channel, _), self._running = self._running, None
                channel.close()
                process.wait()


def serve(supervise: Callable[[], None]) -> None:
    """The warm process. It ends when its launcher does."""
    channel = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, descriptors, _, _ = socket.recv_fds(channel, _MESSAGE, _DESCRIPTORS, socket.MSG_WAITALL)
        if not message:
            return None
        if os.fork() == 0:
            channel.close()
            _become(os.fsdecode(message.rstrip(b"\0")), descriptors)
            return supervise()
        for descriptor in descriptors:
            os.close(descriptor)


def _become(folder: str, descriptors: Sequence[int]) -> None:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for standard, descriptor in enumerate(descriptors[:3]):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    os.chdir(folder)


launcher = Launcher()
