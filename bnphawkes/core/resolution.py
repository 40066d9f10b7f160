"""The resolution of a recording: the tick of the clock that wrote its times.

The rule looks only at ratios of gaps, so it does not depend on the unit or the origin of time.
"""

import numpy as np

from bnphawkes.core.events import Events

FEW = 8  # Fewer gaps than this are weak evidence of a grid.
ON_GRID = 0.9  # The share of rows that a grid must hold for the rest to count as strays.
EVEN = 2**0.25  # Months and days differ by less. Irrational, so that no grid sits on the threshold.
GAPS_CHECKED = 64
FINEST_DIVISION = 1000


def float_noise(time: np.ndarray) -> np.ndarray:
    """How far apart arithmetic can leave two times that were meant to be equal."""
    return 4.0 * np.spacing(np.abs(time))


def ties_with_previous(time: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    """For sorted events, which have the same time as the one before them in their sequence."""
    tied = np.zeros(len(time), bool)
    tied[1:] = (sequence[1:] == sequence[:-1]) & (np.diff(time) <= float_noise(time[1:]))
    return tied


def find_resolution(events: Events, time: np.ndarray, sequence: np.ndarray, tied: np.ndarray) -> float:
    """The tick, for times sorted within sequences; 0.0 if nothing suggests that they were rounded."""
    daily = whole_days(events)
    if not tied.any():
        return 1.0 if daily else 0.0
    noise = float(float_noise(time).max())
    gaps = _gaps(time[~tied], sequence[~tied])
    if daily:
        return 1.0 if len(gaps) < FEW else float(max(round(_grid_step(gaps, noise)), 1))
    if not len(gaps):
        moments = np.unique(np.concatenate([time, events.start, events.end]))
        gaps = np.diff(moments)[np.diff(moments) > noise]
    if not len(gaps):  # One moment and no window: there is no scale to go by.
        return 1.0 / 86_400 if events.dated else max(1.0, noise)

    # A few precisely timed rows must not hide the coarse clock that tied all the others.
    opens_tie = ~tied & np.roll(tied, -1)
    between_ties = _gaps(time[opens_tie], sequence[opens_tie])
    if len(between_ties) >= FEW:
        step = _grid_step(between_ties, noise)
        if _on_grid(_gaps(time, sequence), step, step, noise).mean() >= ON_GRID:
            return max(step, _grid_step(gaps, noise))
    return _grid_step(gaps, noise)


def whole_days(events: Events) -> bool:
    if not events.dated or not len(events):
        return False
    clock = events.as_times(events.time).tz_localize(None)
    return bool((clock == clock.normalize()).all())


def _gaps(time: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    return np.diff(time)[sequence[1:] == sequence[:-1]]


def _grid_step(gaps: np.ndarray, noise: float) -> float:
    """The longest step that the shortest gaps are all multiples of, or else the shortest gap."""
    shortest = np.sort(gaps)[:GAPS_CHECKED]
    if np.median(gaps) < EVEN * shortest[0]:  # Nearly every tick is taken, though ticks may be uneven.
        return float(shortest[0])
    steps = shortest[0] / np.arange(1, FINEST_DIVISION + 1)
    fits = _on_grid(shortest, steps[:, None], shortest[0], noise).all(axis=1)
    return float(steps[fits.argmax()])


def _on_grid(gaps: np.ndarray, step: float | np.ndarray, measured: float, noise: float) -> np.ndarray:
    """Which gaps are multiples of `step`, allowing for the noise in the gap it was `measured` from."""
    ticks = gaps / step
    return np.abs(ticks - np.rint(ticks)) <= 1e-6 + noise * (1.0 + gaps / measured) / step
