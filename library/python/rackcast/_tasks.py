"""Waits for work that runs on a thread of its own, without the GIL, and stops it on Ctrl-C."""

from __future__ import annotations

import atexit
import itertools
import os
import sys
import traceback
import warnings

from rackcast import _core
from rackcast._progress import Watcher

TICK_S = 0.05
GRACE_S = 0.3  # for cancelled work to stop, and for a sweep to save its points

unfinished: set[_core.Task] = set()


def callers_level() -> int:
    """How far above the function that asks the user's own code is."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return 1 + sum(
        1 for _ in itertools.takewhile(lambda frame: frame.f_globals.get("__package__") == __package__, frames)
    )


def finish(task: _core.Task, watcher: Watcher) -> str:
    """The task's text. A simulation that outlasts an interruption ends in the background."""
    unfinished.add(task)
    try:
        while not task.wait(TICK_S):
            watcher.hear(task.take_steps())
        watcher.hear(task.take_steps())
    except BaseException:
        task.cancel()
        task.wait(GRACE_S)
        raise
    finally:
        if task.wait(0):
            unfinished.discard(task)
        watcher.close()
    for notice in task.take_notices():
        warnings.warn(notice.decode(errors="replace"), stacklevel=callers_level())
    return task.take_text().decode(errors="replace")


@atexit.register
def stop_unfinished() -> None:
    """The library's tables must outlive its threads, unless Python is about to end itself by the signal."""
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not hasattr(sys, "ps1"):
        return
    for task in list(unfinished):
        task.cancel()
    for task in list(unfinished):
        while not task.wait(TICK_S):
            pass


os.register_at_fork(after_in_child=unfinished.clear)
