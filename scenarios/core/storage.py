"""Saved results: versioned JSON with a checksum, written atomically and exact on the round trip."""

import errno
import hashlib
import json
import math
import os
import shutil
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ibnumba.scenarios.core.records import Record

FORMAT = "ibnumba"
VERSION = 1
STORED_TYPES = {"f": "float64", "c": "complex128", "i": "int64", "u": "int64", "b": "bool"}


def write_text(path: str | os.PathLike[str], text: str | Iterable[str]) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole. The text may come in pieces."""
    target = Path(os.path.realpath(path))
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, "Not a regular file that can be written to", os.fspath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines([text] if isinstance(text, str) else text)
            file.flush()
            os.fsync(file.fileno())  # Else a power cut could leave the new name on an empty file.
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write(result: Record, path: str | os.PathLike[str]) -> None:
    content = encode(result)
    document = {"format": FORMAT, "version": VERSION, "sha256": _checksum(content), "result": content}
    write_text(path, json.dumps(document, allow_nan=False) + "\n")


def read(path: str | os.PathLike[str], class_named: Callable[[str], type[Record]]) -> Any:
    try:
        document = json.loads(Path(path).read_bytes())
        checksum = _checksum(document.get("result")) if isinstance(document, dict) else None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or is not JSON ({error}); give a file that save() wrote") from None
    if checksum is None or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved design; write one with save(), or the --save option of run or fit")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(f"{path} has format version {version}, but this release reads {VERSION}; upgrade ibnumba")
    if type(version) is not int or version != VERSION or document.get("sha256") != checksum:
        raise ValueError(f"{path} is damaged: it has changed since it was saved; save the design again")
    try:
        result = _decode(document["result"], class_named)
        if not hasattr(result, "save"):
            raise TypeError("it holds no result")
        repr(result)  # Reads most fields, so that one of the wrong type shows here and not later.
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged, or needs a newer release of ibnumba ({error})") from None
    return result


def encode(value: Any) -> Any:
    """A model, a result or any of their fields as plain JSON values."""
    if isinstance(value, Record):
        return {"kind": type(value).__name__} | {name: encode(field) for name, field in value._fields().items()}
    if isinstance(value, np.ndarray):
        value = value.astype(STORED_TYPES[value.dtype.kind], copy=False)
        flat = value.ravel().view(np.float64) if value.dtype.kind == "c" else value.ravel()
        values = flat.tolist() if np.isfinite(flat).all() else encode(flat.tolist())
        return {"kind": "array", "dtype": value.dtype.name, "shape": list(value.shape), "values": values}
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"kind": "float", "value": str(value)}
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, class_named: Callable[[str], type[Record]]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, class_named) for item in value)
    if not isinstance(value, dict):
        return value
    fields = {name: _decode(field, class_named) for name, field in value.items()}
    kind = fields.pop("kind")
    if kind == "float":
        return float(fields["value"])
    if kind == "array":
        parts = {"float64": "float64", "complex128": "float64", "int64": "int64", "bool": "bool"}[fields["dtype"]]
        return np.array(fields["values"], dtype=parts).view(fields["dtype"]).reshape(fields["shape"])
    return class_named(kind)._from_fields(fields)


def _checksum(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
