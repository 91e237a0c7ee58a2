"""A digest of all that decides a point's numbers: its settings, this package, and the user's own code and values."""

import functools
import hashlib
import inspect
import io
import pickle
import site
import sysconfig
import types
from pathlib import Path
from typing import Any

import ibnumba
from ibnumba.scenarios.core.records import Record

LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
CLASS_PLUMBING = ("__dict__", "__weakref__", "__firstlineno__", "__dataclass_fields__", "__slotnames__", "_abc_impl")


def fingerprint(value: object) -> str:
    description = io.BytesIO()
    try:
        _Describer(description, protocol=4).dump(value)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"these settings cannot be recorded ({error}); sweep plain values, or drop store") from None
    return hashlib.sha256(_package_digest() + description.getvalue()).hexdigest()[:32]


@functools.cache
def _package_digest() -> bytes:
    from ibnumba import kernels, scenarios

    folders = (Path(str(package.__file__)).parent for package in (ibnumba, kernels, scenarios))
    sources = sorted(path.read_bytes() for folder in folders for path in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(sources)).digest()


class _Describer(pickle.Pickler):
    """Pickles the user's functions and classes by what they hold, where plain pickle would write only their names."""

    def persistent_id(self, value: Any) -> Any:
        return sorted(map(fingerprint, value)) if isinstance(value, set | frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        contents = _contents(value)  # As an object's state, they may refer back to it.
        return NotImplemented if contents is None else (str, (type(value).__name__,), contents)


def _contents(value: Any) -> Any:
    match value:
        case Record():
            return value._fields()
        case types.ModuleType():
            return value.__name__
        case types.CodeType():  # Without file and line, which change from one notebook run to the next.
            return value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
        case property():
            return value.fget, value.fset
        case functools.cached_property():
            return value.func
        case type() if _is_users(inspect.getmodule(value)):
            return value.__bases__, {name: each for name, each in vars(value).items() if name not in CLASS_PLUMBING}
        case types.FunctionType() if "<" in value.__qualname__ or _is_users(inspect.getmodule(value)):
            return _parts(value)
    inner = getattr(value, "__wrapped__", int) if callable(value) else int
    return inner if _is_users(inspect.getmodule(inner)) else None


def _is_users(module: types.ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return file is not None and module.__name__.partition(".")[0] != "ibnumba" and not file.startswith(LIBRARIES)


def _parts(function: types.FunctionType) -> list[Any]:
    """The code, and each value that it can reach by name, in its own module or through others of the user's."""
    names, enclosed = _names(function.__code__), [cell.cell_contents for cell in function.__closure__ or ()]
    reached = [function.__globals__[name] for name in names if name in function.__globals__] + enclosed
    opened = []
    for value in reached:
        if isinstance(value, types.ModuleType) and _is_users(value) and value not in opened:
            opened.append(value)
            reached += [vars(value)[name] for name in names if name in vars(value)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, reached]


def _names(code: types.CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, types.CodeType) for name in _names(each))
    return list(dict.fromkeys([*code.co_names, *inner]))
