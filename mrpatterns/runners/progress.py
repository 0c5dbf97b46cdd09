"""stderr: messages, and on a terminal a progress bar once a run has lasted a moment."""

import time
from typing import IO, Any

from mrpatterns.formats.output.terminal import printable

_PATIENCE = 0.5  # seconds


class Progress:
    def __init__(self, stderr: IO[bytes] | None, quiet: bool) -> None:
        self._stderr = None if quiet else stderr
        self._wanted = self._stderr is not None and self._stderr.isatty()
        self._started = time.monotonic()
        self._bar: Any = None
        self._phase = ""

    def say(self, message: str) -> None:
        if self._stderr is not None:
            self._hide()
            self._stderr.write(printable(message).encode(errors="backslashreplace") + b"\n")
            self._stderr.flush()

    def show(self, phase: str, done: int, total: int | None) -> None:
        if not self._wanted or time.monotonic() - self._started < _PATIENCE:
            return
        if self._bar is None:
            from rich import console, progress

            self._bar = progress.Progress(
                *progress.Progress.get_default_columns(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.start()
        if phase != self._phase or not self._bar.tasks:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(phase, total=total)
            self._phase = phase
        self._bar.update(self._bar.task_ids[0], completed=done)

    def _hide(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def close(self) -> None:
        self._wanted = False
        self._hide()
