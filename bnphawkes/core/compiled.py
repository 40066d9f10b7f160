"""What compiled code is written with: three decorators, a struct of arrays, and callbacks.

A named tuple of arrays is copied, and each of its arrays reference-counted, at every compiled
call; in an inner loop that costs more than the maths. A `Struct` crosses as one pointer instead.
Python keeps its arrays alive, and both sides read and write the same fields by name.
"""

import functools
import hashlib
import inspect
import logging
import re
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar, cast, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, box, infer_getattr, models, register_model, unbox

from bnphawkes.core.linking import LinkingCompiler
from bnphawkes.core.notice import announce_compiling

Bytes = Annotated[np.ndarray, types.int8[::1]]
Ints = Annotated[np.ndarray, types.int32[::1]]
Longs = Annotated[np.ndarray, types.int64[::1]]
Floats = Annotated[np.ndarray, types.float64[::1]]
IntTable = Annotated[np.ndarray, types.int32[:, ::1]]
FloatTable = Annotated[np.ndarray, types.float64[:, ::1]]
IntCube = Annotated[np.ndarray, types.int32[:, :, ::1]]
Callback = Callable[..., Any]
Generator = np.random.Generator

F = TypeVar("F", bound=Callback)
_SCALARS = {int: types.int64, bool: types.int64, float: types.float64}
_DECORATOR = re.compile(rb"@(compiled|inner|inlined)")
_PACKAGE = __name__.partition(".")[0]


def _dispatcher(function: Callback, **options: Any) -> Any:
    dispatcher = numba.njit(error_model="numpy", fastmath={"reassoc", "contract"}, **options)(function)
    template = dispatcher.get_call_template

    # Left alone, numba compiles a function again for each width of integer and each literal.
    def widened(arguments: Any, named: Any) -> Any:
        return template(
            [types.int64 if isinstance(a, types.Integer) else types.unliteral(a) for a in arguments], named
        )

    dispatcher.get_call_template = widened
    return dispatcher


def compiled(function: F) -> F:
    """Compile a function that Python calls too. It is cached on disk and releases the GIL."""
    dispatcher = _dispatcher(function, nogil=True)
    announce_compiling(dispatcher)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        logging.getLogger(_PACKAGE).debug("Nowhere to cache %s", function.__name__)
    return cast(F, dispatcher)


def inner(function: F) -> F:
    """Compile a function that only compiled code may call, which is quicker to build."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": LinkingCompiler}
    return cast(F, _dispatcher(function, **options))


def inlined(function: F) -> F:
    """The same for a function with one caller and much beneath it, which each level would optimise again."""
    return cast(F, _dispatcher(function, inline="always"))


@functools.cache
def callback(function: Callback, signature: Any) -> Callback:
    """Make plain Python callable from a `Struct` field: compiled if numba can, else interpreted."""
    function = getattr(function, "py_func", function)
    if function.__module__.partition(".")[0] == _PACKAGE and function.__closure__ is None:
        dispatcher: Any = compiled(function)
    else:
        # Not cached: numba would miss edits to the globals and helpers of a user's function.
        dispatcher = numba.njit(boundscheck=True, error_model="numpy")(function)
    try:
        # Under numba's calling convention, a caller that expects a float reads None as zero.
        dispatcher.compile(types.optional(types.float64)(*signature.args))
    except (NumbaError, UnsupportedBytecodeError) as error:
        lines = [line for line in str(error).splitlines() if line.strip() and "mode pipeline" not in line]
        logging.getLogger(_PACKAGE).warning(
            "%s runs interpreted, which is slow, as numba cannot compile it: %s",
            function.__qualname__,
            lines[0],
        )
        return interpreted(function, signature)
    return cast(Callback, dispatcher)


@functools.cache
def interpreted(function: Callback, signature: Any) -> Callback:
    """Let compiled code call `function` in the interpreter, where errors have a traceback."""

    def run(arguments: tuple[Any, ...]) -> float:
        return float(function(*arguments) or 0.0)

    def bridge(*arguments: Any) -> float:
        with numba.objmode(result="float64"):
            result = run(arguments)
        return result

    pack = numba.njit(bridge)
    forward = {
        2: lambda a, b: pack(a, b),
        3: lambda a, b, c: pack(a, b, c),
        4: lambda a, b, c, d: pack(a, b, c, d),
        5: lambda a, b, c, d, e: pack(a, b, c, d, e),
        6: lambda a, b, c, d, e, f: pack(a, b, c, d, e, f),
    }
    return cast(Callback, numba.njit(signature)(forward[len(signature.args)]))


class StructType(types.Type):
    """A `Struct` subclass as numba sees it: each field's type and first word in the header."""

    def __init__(self, name: str) -> None:
        super().__init__(name)

    @property
    def layout(self) -> dict[str, tuple[types.Type, int]]:
        return _layout(_CLASSES[self.name])


_CLASSES: dict[str, type] = {}
_INSTANCES: "weakref.WeakValueDictionary[int, Struct]" = weakref.WeakValueDictionary()


@functools.cache
def _layout(cls: Any) -> dict[str, tuple[types.Type, int]]:
    layout, word = {}, 0
    for name, hint in get_type_hints(cls, include_extras=True).items():
        if name.startswith("_"):
            continue
        if hasattr(hint, "__metadata__"):
            kind = hint.__metadata__[0]
            # A callback's signature may mention the struct itself, so it is given as a thunk.
            kind = types.FunctionType(kind()) if inspect.isfunction(kind) else kind
        else:
            kind = _SCALARS.get(hint) or hint._numba_type_
        layout[name] = (kind, word)
        word += 1 + getattr(kind, "ndim", 0)
    return layout


@functools.cache
def _digest(folder: Path) -> str:
    sources = [path.read_bytes() for path in [Path(__file__), *sorted(folder.glob("*.py"))]]
    return hashlib.sha256(b"".join(s for s in sources if _DECORATOR.search(s))).hexdigest()


class Struct:
    """Named arrays, scalars, structs and callbacks, declared by annotation. Scalars start at zero."""

    _numba_type_: ClassVar[StructType]
    _address: int

    def __init_subclass__(cls) -> None:
        # numba's disk cache watches only a function's own file. Naming the type after all the
        # compiled source beside and beneath it makes an edit to a callee miss the cache too.
        parts = [_digest(Path(inspect.getfile(cls)).parent)]
        parts += [hint._numba_type_.name for hint in cls.__annotations__.values() if _is_struct(hint)]
        name = f"{cls.__name__}_{hashlib.sha256(''.join(parts).encode()).hexdigest()[:10]}"
        cls._numba_type_ = StructType(name)
        _CLASSES[name] = cls

    def __init__(self, **fields: Any) -> None:
        layout = self._numba_type_.layout
        header = np.zeros(4 * len(layout), np.int64)
        self.__dict__.update(_header=header, _reals=header.view(np.float64), _address=header.ctypes.data)
        _INSTANCES[self._address] = self
        missing = [
            n for n, (kind, _) in layout.items() if n not in fields and not isinstance(kind, types.Number)
        ]
        if missing:
            raise TypeError(f"{type(self).__name__} lacks {missing}")
        for name, value in fields.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        kind, word = self._numba_type_.layout[name]
        if isinstance(kind, types.Number):
            (self._reals if kind == types.float64 else self._header)[word] = value
            return
        if isinstance(kind, types.Array):
            value = np.ascontiguousarray(value, kind.dtype.name)
            self._header[word : word + 1 + kind.ndim] = (value.ctypes.data, *value.shape)
        elif isinstance(kind, types.FunctionType):
            result = value.overloads[kind.signature.args]
            self._header[word] = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
        else:
            self._header[word] = value._address
        self.__dict__[name] = value

    def __getattr__(self, name: str) -> Any:
        if name not in self._numba_type_.layout:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        kind, word = self._numba_type_.layout[name]
        return (self._reals if kind == types.float64 else self._header)[word].item()

    def __reduce__(self) -> Any:
        raise TypeError("A struct points into this process's memory, so it cannot be copied or pickled")


def _is_struct(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Struct)


_WORD = ir.IntType(64)


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@infer_getattr
class _StructFields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:  # type: ignore[override]
        return struct.layout[name][0] if name in struct.layout else None


def _slot(builder: Any, header: Any, word: int, kind: Any) -> Any:
    return builder.bitcast(builder.gep(header, [_WORD(word)]), kind.as_pointer())


@lower_getattr_generic(StructType)
def _load_field(context: Any, builder: Any, struct: StructType, header: Any, name: str) -> Any:
    kind, word = struct.layout[name]
    if isinstance(kind, types.FunctionType):
        function = cgutils.create_struct_proxy(kind)(context, builder)
        function.jit_addr = builder.load(_slot(builder, header, word, cgutils.voidptr_t))
        return function._getvalue()
    if not isinstance(kind, types.Array):
        return builder.load(_slot(builder, header, word, context.get_value_type(kind)))
    array = context.make_array(kind)(context, builder)
    shape = [builder.load(_slot(builder, header, word + 1 + axis, _WORD)) for axis in range(kind.ndim)]
    strides = [_WORD(kind.dtype.bitwidth // 8)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.load(_slot(builder, header, word, array.data.type))
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


@lower_setattr_generic(StructType)
def _store_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    kind, word = signature.args[0].layout[name]
    if not isinstance(kind, types.Number):
        raise NumbaError(f"Compiled code can set only scalar fields, not {name!r}")
    value = context.cast(builder, arguments[1], signature.args[1], kind)
    builder.store(value, _slot(builder, arguments[0], word, value.type))


@unbox(StructType)
def _unbox(_: StructType, instance: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(instance, "_address")
    header = c.builder.inttoptr(c.pyapi.long_as_longlong(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(header)


def _instance_at(address: int) -> Struct:
    return _INSTANCES[address]


@box(StructType)
def _box(_: StructType, header: Any, c: Any) -> Any:
    address = c.pyapi.long_from_longlong(c.builder.ptrtoint(header, _WORD))
    lookup = c.pyapi.unserialize(c.pyapi.serialize_object(_instance_at))
    instance = c.pyapi.call_function_objargs(lookup, [address])
    c.pyapi.decref(address)
    c.pyapi.decref(lookup)
    return instance


@inner
def pick(weights: np.ndarray, rng: Generator) -> int:
    """An index drawn in proportion to `weights`. One of zero weight is never drawn."""
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    remaining, chosen = rng.random() * total, 0
    for index in range(len(weights)):
        if weights[index] > 0.0:
            chosen = index
            remaining -= weights[index]
            if remaining < 0.0:
                break
    return chosen


@inner
def any_index(n: int, rng: Generator) -> int:
    return int(rng.random() * n)
