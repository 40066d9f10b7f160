"""Saying, once in a process, that the wait is for numba. Code that comes from its cache says nothing."""

import logging
from typing import Any

from numba.core import event


class _Notice(event.Listener):
    def __init__(self) -> None:
        self.watched: set[Any] = set()
        self.said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"] in self.watched:
            self.said = True
            logging.getLogger("bnphawkes").warning(
                "Compiling for this machine. This takes up to a minute, the first time a feature is used."
            )

    def on_end(self, ended: Any) -> None:
        pass


_NOTICE = _Notice()
event.register("numba:compile", _NOTICE)


def announce_compiling(dispatcher: Any) -> None:
    """Give the notice if this function has to be compiled."""
    _NOTICE.watched.add(dispatcher)
