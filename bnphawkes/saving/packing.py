"""A posterior's parts as JSON and arrays. A file can name only the classes that are listed here."""

import copy
import dataclasses
import typing
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bnphawkes import marks, priors
from bnphawkes.core import InputError
from bnphawkes.core.errors import shown
from bnphawkes.core.kernels import Exponential
from bnphawkes.core.laws import Law, law_from_json
from bnphawkes.core.settings import Configurable
from bnphawkes.inference.schedule import Options, Run
from bnphawkes.inference.streaming import Feed
from bnphawkes.interactions.by_node.schedule import NodeRun
from bnphawkes.interactions.model import InteractionHawkes
from bnphawkes.interactions.network import Network
from bnphawkes.marks.base import Tokens
from bnphawkes.models.history import FeatureHistory, PoweredHistory
from bnphawkes.models.mixture import HawkesMixture
from bnphawkes.models.powered import PoweredDirichletHawkes
from bnphawkes.models.stream import Stream
from bnphawkes.posterior.naming import Naming

_MODELS = {cls.__name__: cls for cls in (HawkesMixture, InteractionHawkes)}


def _dataclasses_in(hints: Iterable[Any]) -> Iterator[type]:
    for hint in hints:
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            yield hint
            yield from _dataclasses_in(typing.get_type_hints(hint, localns=_MODELS).values())
        yield from _dataclasses_in(typing.get_args(hint))


_RECORDS = {
    cls.__name__: cls
    for cls in (
        *_MODELS.values(),
        *_dataclasses_in([Exponential, Stream, Network, Options, Run, NodeRun, Feed, Naming]),
        *_dataclasses_in([FeatureHistory, PoweredHistory]),
    )
}
_BUILT_IN: dict[str, Any] = {
    name: cls
    for module in (priors, marks)
    for name in module.__all__
    if isinstance(cls := getattr(module, name), type) and issubclass(cls, Configurable)
}
# What the package itself keeps on a prior or mark model that a user wrote.
_OUR_ATTRIBUTES = ("depth", "factors", "adapted", *vars(Tokens()))


def pack(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON. Its arrays are added to `arrays`, under names that start with `name`."""

    def each(members: dict[str, Any]) -> dict[str, Any]:
        return {key: pack(member, f"{name}.{key}", arrays) for key, member in members.items()}

    if type(value) is PoweredDirichletHawkes:
        value = HawkesMixture(**vars(value))
    kind = type(value).__name__
    if value is None or isinstance(value, str | int | float | np.generic):
        return value
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if type(value) in (list, tuple):
        return {kind: [pack(member, f"{name}.{index}", arrays) for index, member in enumerate(value)]}
    if isinstance(value, dict):
        return {"dict": each(value)}
    if isinstance(value, Law):
        return value.to_json()
    if _RECORDS.get(kind) is type(value):
        names = (
            [f.name for f in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else vars(value)
        )
        return {"record": kind, "fields": each({key: getattr(value, key) for key in names})}
    if _BUILT_IN.get(kind) is type(value):
        return {"built_in": kind, "fields": each(vars(value))}
    if isinstance(value, Configurable):
        return {
            "own": kind,
            "argument": "prior" if isinstance(value, priors.Prior) else "marks",
            "settings": list(value.declared()),
            "fields": each({key: vars(value)[key] for key in _OUR_ATTRIBUTES if key in vars(value)}),
        }
    raise InputError(f"a {kind} cannot be saved")


def unpack(saved: Any, arrays: dict[str, np.ndarray], own: list[Configurable]) -> Any:
    """The value that `pack` was given. `own` holds the user's priors and mark models."""

    def each(members: dict[str, Any]) -> dict[str, Any]:
        return {key: unpack(member, arrays, own) for key, member in members.items()}

    match saved:
        case {"array": name}:
            return arrays[name]
        case {"list": members}:
            return [unpack(member, arrays, own) for member in members]
        case {"tuple": members}:
            return tuple(unpack(member, arrays, own) for member in members)
        case {"dict": members}:
            return each(members)
        case {"law": _}:
            return law_from_json(saved)
        case {"record": kind, "fields": fields}:
            return _RECORDS[kind](**each(fields))
        case {"built_in": kind, "fields": fields}:
            part = object.__new__(_BUILT_IN[kind])
        case {"own": kind, "argument": argument, "settings": settings, "fields": fields}:
            part = copy.copy(_find_own(kind, argument, settings, own))
            fields = {key: fields[key] for key in _OUR_ATTRIBUTES if key in fields}
        case _:
            return saved
    vars(part).update(each(fields))
    return part


def _find_own(kind: str, argument: str, settings: list[str], own: list[Configurable]) -> Configurable:
    found = next((part for part in own if type(part).__name__ == kind), None)
    if found is None:
        raise InputError(
            f"the saved model uses {shown(kind)}, which is not built in; "
            f"pass an instance of it to load as {'prior' if argument == 'prior' else 'marks'}="
        )
    if list(found.declared()) != settings:
        raise InputError(
            f"{kind} was saved with the settings {settings}, but now has {list(found.declared())}"
        )
    return found
