"""Marks: what an event carries. A model holds a list of them, each drawn given those before it."""

from bnphawkes.core import Events
from ceg.marks.base import Context, Mark
from ceg.marks.categories import Categories
from ceg.marks.images import Images
from ceg.marks.past import Archive, Past
from ceg.marks.smoothed import SmoothedVectors
from ceg.marks.text import Text
from ceg.marks.vectors import Vectors

__all__ = [
    "Archive",
    "Categories",
    "Context",
    "Images",
    "Mark",
    "Past",
    "SmoothedVectors",
    "Text",
    "Vectors",
    "default_marks",
]


def default_marks(events: Events) -> list[Mark]:
    """A mark for each role that the events fill."""
    marks: list[Mark] = []
    if events.features is not None:
        marks.append(Images() if events.features.ndim > 2 else Vectors())
    marks += [Categories(role) for role in Categories.ROLES if role in events.roles]
    if events.text is not None:
        marks.append(Text())
    return marks
