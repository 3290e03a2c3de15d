"""A bar for calls that take a while, in a terminal or a notebook."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any, Union

from rackcast._inputs import refuse

Progress = Union[bool, Callable[[int, int], object], None]
Step = tuple[int, int]

QUIET_S = 0.5  # a shorter call shows nothing
REDRAW_S = 0.2
BAR_WIDTH = 20


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def clock_time(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


class Watcher:
    """Hears of a call's progress on the caller's thread, and passes it to the user's function or to a bar."""

    def __init__(self, command: str, progress: Progress) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            refuse("progress", progress, "this is not a value that it takes", "give True, False or a function")
        self.command, self.progress = command, progress
        self.started = time.monotonic()
        self.next_drawing = self.started + QUIET_S
        self.first: Step | None = None  # a resumed sweep does not start from nothing
        self.last: Step = (0, 1)
        self.on_terminal = False
        self.display: Any = None

    def hear(self, steps: list[Step]) -> None:
        if callable(self.progress):
            for done, total in steps:
                self.progress(done, total)
            return
        if steps:
            self.first, self.last = self.first or steps[0], steps[-1]
        if self.progress is not False and (now := time.monotonic()) >= self.next_drawing:
            self.next_drawing = now + REDRAW_S
            self.draw(now - self.started)

    def draw(self, spent_s: float) -> None:
        done, total = self.last
        words = f"{done} of {total}, " if total > 1 else ""
        if self.first and self.first[0] < done <= total:
            words += f"{clock_time(spent_s / (done - self.first[0]) * (total - done))} left"
        else:
            words += f"{clock_time(spent_s)} so far"
        if in_notebook():
            extent = f' value="{done}" max="{total}"' if total > 1 else ""
            self.show_in_notebook(f"{self.command} <progress{extent}></progress> {words}")
        elif sys.stderr and (self.progress or sys.stderr.isatty()):
            bar = ("█" * (BAR_WIDTH * done // total)).ljust(BAR_WIDTH, "░") + " " if total > 1 else ""
            self.on_terminal = True
            print(f"\r{self.command} {bar}{words}\x1b[K", end="", file=sys.stderr, flush=True)

    def show_in_notebook(self, html: str) -> None:
        if self.display is None:
            self.display = sys.modules["IPython"].display.DisplayHandle()
            self.display.display({"text/html": html}, raw=True)
        else:
            self.display.update({"text/html": html}, raw=True)

    def close(self) -> None:
        if self.on_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        if self.display is not None:
            self.show_in_notebook("")
