"""Declared settings, shared by priors and mark models."""

import functools
import math
from typing import Any

from bnphawkes.core.errors import InputError
from bnphawkes.core.laws import Law, as_law


class Setting:
    """A number that is learned under `default`, unless the user fixes it or gives its prior."""

    def __init__(
        self, default: Any, *, low: float = 0.0, high: float = math.inf, low_included: bool = False
    ) -> None:
        self.bounds: dict[str, Any] = {"low": low, "high": high, "low_included": low_included}
        self.default = as_law(default, "default", **self.bounds)


class Configurable:
    """Takes each `Setting` that its class declares as an argument, in the order declared."""

    def __init__(self, *values: Any, **named: Any) -> None:
        declared = self.declared()
        unknown = [name for name in named if name not in list(declared)[len(values) :]]
        if unknown or len(values) > len(declared):
            raise InputError(
                f"{type(self).__name__} takes the settings ({', '.join(declared)}), "
                f"not {', '.join(unknown) or values}."
            )
        given = dict(zip(declared, values, strict=False)) | named
        self.given: dict[str, Law] = {
            name: as_law(value, name, **declared[name].bounds)
            for name, value in given.items()
            if value is not None
        }

    @classmethod
    @functools.cache
    def declared(cls) -> dict[str, Setting]:
        members = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
        return {name: value for name, value in members.items() if isinstance(value, Setting)}

    @property
    def laws(self) -> dict[str, Law]:
        """Each setting's fixed value or prior, in the order declared."""
        return {name: self.given.get(name, setting.default) for name, setting in self.declared().items()}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={law}' for name, law in self.given.items())})"
