"""The progress bar: one line on standard error, for a long job in a terminal or a notebook."""

import os
import sys
import time

from erduck.errors import printable
from erduck.runtime import Run

_QUIET_SECONDS, _REDRAW_SECONDS, _PACE_SECONDS, _BAR_WIDTH = 2.0, 0.1, 0.5, 20


class ProgressBar:
    def __init__(self, title: str) -> None:
        self._title, self._shown = title, 0
        self._started = self._drawn = time.monotonic()
        self._stage, self._fraction = "", 0.0
        self._origin = (self._started, 0.0)  # the time and fraction from which the pace is measured

    def update(self, run: Run) -> None:
        now, stage, fraction = time.monotonic(), printable(run.stage), min(max(run.fraction, 0.0), 1.0)
        if stage != self._stage or fraction < self._fraction - 0.1:  # a stage may make several passes
            self._origin = (now, fraction)
        self._stage, self._fraction = stage, fraction
        if now - self._started < _QUIET_SECONDS or now - self._drawn < _REDRAW_SECONDS or not (width := _width()):
            return
        self._drawn, filled = now, round(fraction * _BAR_WIDTH)
        line = f"{self._title} {_clock(now - self._started)} [{'#' * filled:<{_BAR_WIDTH}}] {fraction:4.0%} {stage}"
        seconds, done = now - self._origin[0], fraction - self._origin[1]
        if seconds >= _PACE_SECONDS and done > 0:
            line += f", about {_clock(seconds * (1 - fraction) / done)} left"
        self._write(line[: width - 1])

    def clear(self) -> None:
        if self._shown:
            self._write("")

    def _write(self, line: str) -> None:
        # The cursor goes back to the start, so that a message replaces the bar rather than following it.
        sys.stderr.write(f"\r{line:<{self._shown}}\r")
        sys.stderr.flush()
        self._shown = len(line)


def _width() -> int:
    """0 where nobody watches."""
    if type(sys.stderr).__module__.startswith("ipykernel"):
        return 120
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    return (os.get_terminal_size(sys.stderr.fileno()).columns or 80) if is_terminal else 0


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
