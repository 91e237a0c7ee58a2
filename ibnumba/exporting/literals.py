"""Numbers and text as C. `${name}` and `${NAME}` stand for the prefix. Users' text stands only in escaped literals."""

import textwrap
from collections.abc import Iterable
from string import ascii_letters, digits

import numpy as np
from numpy.typing import ArrayLike

PLAIN_BYTES = frozenset(f"{ascii_letters}{digits} _-+.,:()[]".encode())
WIDTH = 112


def numbers(kind: str, table: str, values: ArrayLike, comment: str = "") -> str:
    """An array for the user's own code to read."""
    return f"/* {comment} */\n" * bool(comment) + _array(f"{kind} ${{name}}_{table}[]", _listed(kind, values)) + "\n"


def strings(table: str, texts: Iterable[object]) -> str:
    return _array(f"char *const ${{name}}_{table}[]", ",\n".join(literal(str(text)) for text in texts)) + "\n"


def in_flash(kind: str, table: str, values: ArrayLike) -> str:
    """An array within a function, which is linked only with that function, and which READ fetches from."""
    return textwrap.indent(_array(f"{kind} {table}[] ${{NAME}}_FLASH", _listed(kind, values)), "    ")


def literal(text: str) -> str:
    """UTF-8, with octal escapes for all that could end a string, a comment or a line, or form a trigraph."""
    characters = (chr(byte) if byte in PLAIN_BYTES else f"\\{byte:03o}" for byte in text.encode(errors="replace"))
    return f'"{"".join(characters)}"'


def count_type(largest: int) -> str:
    return next(f"uint{bits}_t" for bits in (8, 16, 32) if largest < 2**bits)


def _listed(kind: str, values: ArrayLike) -> str:
    flat = np.ravel(values)
    texts = (f"{value!s}f" for value in flat.astype(np.float32)) if kind == "float" else map(repr, flat.tolist())
    return textwrap.fill(", ".join(texts), WIDTH, break_on_hyphens=False)


def _array(declaration: str, body: str) -> str:
    is_short = len(declaration) + len(body) < WIDTH - 20 and "\n" not in body
    lines = body if is_short else f"\n{textwrap.indent(body, '    ')}\n"
    return f"static const {declaration} = {{{lines}}};"
