"""How drivers report progress: to a callback, or on a bar that appears only when a run turns out long."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# True: a bar, in a terminal or notebook. False: nothing. A function is called with (done, total).
Progress = bool | Callable[[int, int], object]

QUIET_SECONDS = 1.0


def track(items: Iterable[T], total: int, unit: str, progress: Progress) -> Iterator[T]:
    """Yield the items, reporting each as done when the next is asked for."""
    start, bar = time.monotonic(), None
    try:
        for done, item in enumerate(items, 1):
            yield item
            if callable(progress):
                progress(done, total)
            elif bar is not None:
                bar.update()
            elif progress and time.monotonic() - start > QUIET_SECONDS and _is_watched():
                from tqdm import tqdm

                bar = tqdm(total=total, initial=done, unit=unit, leave=False)
    finally:
        if bar is not None:
            bar.close()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
