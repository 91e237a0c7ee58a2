"""Saved results: versioned JSON with a checksum, written atomically and exact on the round trip."""

import hashlib
import json
import math
import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ibnumba.scenarios.records import Record, Result

FORMAT = "ibnumba"
VERSION = 1


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", newline="")
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write(result: Result, path: str | os.PathLike[str]) -> None:
    content = encode(result)
    document = {"format": FORMAT, "version": VERSION, "sha256": _checksum(content), "result": content}
    write_text(path, json.dumps(document, allow_nan=False) + "\n")


def read(path: str | os.PathLike[str], class_named: Callable[[str], type[Record]]) -> Any:
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or is not JSON ({error}); save the design again") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved design; write one with save() or 'ibnumba run --save'")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(f"{path} has format version {version}, but this release reads {VERSION}; upgrade ibnumba")
    if version != VERSION or document.get("sha256") != _checksum(document.get("result")):
        raise ValueError(f"{path} is damaged: it has changed since it was saved; save the design again")
    try:
        return _decode(document["result"], class_named)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error}); save the design again") from None


def encode(value: Any) -> Any:
    """A model, a result or any of their fields as plain JSON values."""
    if isinstance(value, Record):
        return {"kind": type(value).__name__} | {name: encode(field) for name, field in value._fields().items()}
    if isinstance(value, np.ndarray):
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
