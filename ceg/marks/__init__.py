"""Marks: what an event carries. A model holds a list of them, each drawn given those before it."""

from bnphawkes.core import Events
from ceg.marks.base import Context, Mark, Past
from ceg.marks.categories import Categories
from ceg.marks.vectors import Vectors

__all__ = ["Categories", "Context", "Mark", "Past", "Vectors", "default_marks"]


def default_marks(events: Events) -> list[Mark]:
    """A mark for each role that the events fill."""
    marks: list[Mark] = []
    if events.features is not None:
        marks.append(Vectors())
    marks += [Categories(role) for role in Categories.ROLES if role in events.roles]
    return marks
