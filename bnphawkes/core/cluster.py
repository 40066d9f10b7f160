"""Running independent jobs on a Dask cluster, through joblib.

Workers need this package, and none of the user's own files: classes and functions from those travel as
code. Results name those classes by their place in a list, so the caller's own are never redefined.
"""

import importlib
import io
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from joblib import Parallel, delayed

from bnphawkes.core.errors import InputError, one_line, shown

try:
    import cloudpickle
    from distributed import Client
    from joblib._dask import DaskDistributedBackend
except ImportError:
    raise InputError("a scheduler needs Dask: pip install distributed") from None

T = TypeVar("T")
CONNECT_SECONDS = 10
_PACKAGES = ("bnphawkes", "ceg")


def on_cluster(jobs: Sequence[Callable[[], T]], scheduler: Any) -> Iterator[tuple[int, T]]:
    """Each job's index and result, as it finishes. `scheduler` is an address or a Dask client."""
    parcels = [_pack(job) for job in jobs]
    with _connected(scheduler) as client:
        backend = _Backend(client=client, wait_for_workers_timeout=CONNECT_SECONDS)
        parallel = Parallel(-1, backend, batch_size=1, pre_dispatch="all", return_as="generator_unordered")
        try:
            results = parallel(delayed(_run)(index, sent) for index, (sent, _) in enumerate(parcels))
        except TimeoutError:
            raise InputError(f"the scheduler {shown(client.scheduler.address)} has no workers") from None
        for index, result in results:
            yield index, _Receiver(result, parcels[index][1]).load()


class _Backend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        """Told of a cluster with one thread, joblib would run the jobs in this process."""
        return max(super().effective_n_jobs(n_jobs), 2)


@contextmanager
def _connected(scheduler: Any) -> Iterator[Client]:
    if isinstance(scheduler, Client):
        yield scheduler
        return
    if not isinstance(scheduler, str) or not scheduler:
        raise InputError(f"scheduler must be an address or a Dask client, not {shown(scheduler)}")
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the scheduler {shown(scheduler)}: {one_line(error)}") from None
    with client:
        yield client


def _is_users(module: ModuleType | None) -> bool:
    """Whether a module is one that a worker cannot be expected to have installed."""
    if module is None or module.__name__.partition(".")[0] in (*_PACKAGES, *sys.stdlib_module_names):
        return False
    file = Path(getattr(module, "__file__", None) or "")
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return module.__name__ == "__main__" or (file.suffix == ".py" and not installed)


class _Sender(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, undo: ExitStack) -> None:
        super().__init__(file)
        self.undo = undo
        self.classes: list[type] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType | ModuleType):
            module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
            if module is not None and _is_users(module):
                if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    self.undo.callback(cloudpickle.unregister_pickle_by_value, module)
                if isinstance(value, type):
                    self.classes.append(value)
        elif type(value).__name__ == "CPUDispatcher" and value.__module__.partition(".")[0] in _PACKAGES:
            return _compiled, (value.__module__, value.__name__)  # numba would send a copy, to compile anew
        return super().reducer_override(value)


class _Returner(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, classes: list[type]) -> None:
        super().__init__(file)
        self.places = {id(cls): place for place, cls in enumerate(classes)}

    def persistent_id(self, value: Any) -> int | None:
        return self.places.get(id(value))


class _Receiver(pickle.Unpickler):
    def __init__(self, result: bytes, classes: list[type]) -> None:
        super().__init__(io.BytesIO(result))
        self.classes = classes

    def persistent_load(self, place: Any) -> type:
        return self.classes[place]


def _compiled(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def _pack(job: Callable[[], Any]) -> tuple[bytes, list[type]]:
    with io.BytesIO() as file, ExitStack() as undo:
        sender = _Sender(file, undo)
        try:
            sender.dump((job, sender.classes))  # By its turn, the job has filled the list.
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"the model cannot be sent to a cluster: {one_line(error)}") from None
        return file.getvalue(), sender.classes


def _run(index: int, sent: bytes) -> tuple[int, bytes]:
    job, classes = pickle.loads(sent)
    with io.BytesIO() as file:
        _Returner(file, classes).dump(job())
        return index, file.getvalue()
