"""stderr: messages, and on a terminal a progress bar once a run has lasted a moment."""

import threading
import time
from typing import IO, Any

from mrpatterns.formats.output.terminal import printable

_PATIENCE = 0.5  # seconds
_NOW_AND_THEN = 20


class Progress:
    def __init__(self, stderr: IO[bytes] | None, quiet: bool) -> None:
        self._stderr = None if quiet else stderr
        self._wanted = self._stderr is not None and self._stderr.isatty()
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._bar: Any = None
        self._phase = ""
        self._told = "", "", 0.0

    def say(self, message: str) -> None:
        if self._stderr is not None:
            self._hide()
            self._stderr.write(printable(message).encode(errors="backslashreplace") + b"\n")
            self._stderr.flush()

    def tell(self, phase: str, state: str, done: int, total: int | None) -> None:
        """For a cluster's job: a bar on a terminal, and elsewhere a line now and then."""
        if self._wanted:
            self.show(f"{phase}: {state}", done, total)
            return
        last_phase, last_state, when = self._told
        is_due = phase != last_phase or done == total or time.monotonic() - when > _NOW_AND_THEN
        if is_due and (phase, state) != (last_phase, last_state):
            self._told = phase, state, time.monotonic()
            self.say(f"{phase}: {state}")

    def show(self, phase: str, done: int, total: int | None) -> None:
        if self._wanted:
            self._latest = phase, done, total
            if self._timer is None:  # a slow pipe may give no further news for a long time
                self._timer = threading.Timer(_PATIENCE, self._draw)
                self._timer.daemon = True
                self._timer.start()
            elif self._timer.finished.is_set():
                self._draw()

    def _draw(self) -> None:
        with self._lock:
            if self._wanted:
                self._update(*self._latest)

    def _update(self, phase: str, done: int, total: int | None) -> None:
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
        with self._lock:
            if self._bar is not None:
                self._bar.stop()
                self._bar = None

    def close(self) -> None:
        self._wanted = False
        self._hide()
