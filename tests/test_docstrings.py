"""`help()` of every public name gives its arguments, what it returns, and an example that runs."""

import doctest
import functools
import inspect
import pydoc

import matplotlib
import numpy as np
import pytest

import ibnumba as ib


def public_callables():
    for name in ib.__all__:
        found = getattr(ib, name)
        yield found, name
        for member, _ in inspect.getmembers(found, inspect.isroutine) if inspect.isclass(found) else ():
            method = inspect.getattr_static(found, member)
            if not member.startswith("_") and not isinstance(method, functools.cached_property):
                yield getattr(method, "__func__", method), f"{name}.{member}"


CALLABLES = dict(public_callables())


@pytest.mark.parametrize("found", CALLABLES, ids=CALLABLES.values())
def test_arguments_and_result_are_described_and_the_example_runs(found, tmp_path, monkeypatch):
    text, signature = inspect.getdoc(found) or "", inspect.signature(found)
    described = text.partition("Example:")[0]
    assert [name for name in signature.parameters if name not in ("self", "cls") and name not in described] == []
    assert inspect.isclass(found) or signature.return_annotation in (None, "None") or "Returns:" in text
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    example = doctest.DocTestParser().get_doctest(text, {"ib": ib, "np": np}, CALLABLES[found], None, None)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(example)
    assert tried and not failed


@pytest.mark.parametrize("name", ib.__all__)
def test_help_spells_out_no_array_types(name):
    text = pydoc.render_doc(getattr(ib, name))
    assert "numpy._typing" not in text and "numpy.dtype[" not in text
