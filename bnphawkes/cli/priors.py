"""Priors by name: a built-in one, or a class in the user's own file."""

import importlib.util
import inspect
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import bnphawkes
from bnphawkes.core.errors import InputError, shown, suggestion

if TYPE_CHECKING:
    from bnphawkes.priors import Prior

BUILT_IN = {
    "crp": "CRP",
    "vanishing": "Vanishing",
    "powered": "Powered",
    "pitman-yor": "PitmanYor",
    "crf": "CRF",
    "nested-crp": "NestedCRP",
    "nested-crf": "NestedCRF",
    "ibp": "IBP",
    "vanishing-ibp": "VanishingIBP",
}
CHOICES = f"{', '.join(BUILT_IN)} or file.py:MyPrior"


def files_of(names: list[str]) -> list[Path]:
    """The user's files that these priors come from."""
    return [Path(name.rpartition(":")[0]).expanduser().absolute() for name in names if ":" in name]


def find_prior(name: str, depth: int | None = None) -> "Prior":
    """The prior that `name` stands for. A `depth` above 1 nests any prior."""
    if ":" in name:
        found = _from_file(files_of([name])[0], name.rpartition(":")[2])
    elif (key := name.lower().replace("_", "-")) in BUILT_IN:
        found = getattr(bnphawkes.priors, BUILT_IN[key])
    else:
        raise InputError(f"there is no prior {shown(name)}: choose {CHOICES}{suggestion(name, BUILT_IN)}")
    if not isinstance(found, type):
        if depth not in (None, found.depth):
            raise InputError(f"{name} is an instance of depth {found.depth}, so --depth cannot change it")
        return found
    arguments = {} if depth is None else {"depth": depth}
    try:
        inspect.signature(found).bind(**arguments)
    except TypeError as error:
        raise InputError(f"cannot build {name}: {error}; name an instance of it instead") from None
    return found(**arguments)


def _from_file(path: Path, name: str) -> Any:
    base = bnphawkes.priors.Prior
    members = vars(_load(path))
    found = {
        key: value
        for key, value in members.items()
        if isinstance(value, base)
        or (isinstance(value, type) and issubclass(value, base) and value is not base)
    }
    if name not in found:
        raise InputError(f"{path} has no prior named {shown(name)}; it has {', '.join(found) or 'none'}")
    return found[name]


def _load(path: Path) -> ModuleType:
    """Run the file as a module that can import its neighbours, and that hides no other module."""
    if not path.is_file():
        raise InputError(f"cannot read the prior's file {path}: there is no such file")
    loader = SourceFileLoader(f"user_prior_{path.stem}", str(path))
    spec: Any = importlib.util.spec_from_loader(loader.name, loader)
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    loader.exec_module(module)
    return module
