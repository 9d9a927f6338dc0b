"""The plumbing under every module."""

import pathlib

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pullarm import _arrays, _native
from pullarm._native import Observer, callback, check, ffi, from_value, lib, to_value

TEXT = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=8)
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-(2**62), 2**62)
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXT
)
TREES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(TREES)
def test_values_come_back_as_they_went(tree):
    assert repr(from_value(to_value(tree))) == repr(tree)


def test_values_take_arrays_paths_and_words_that_look_like_numbers():
    given = {"a": np.arange(2), "b": np.float32(0.5), "c": pathlib.Path("x"), "d": ("1", "null")}
    assert from_value(to_value(given)) == {"a": [0, 1], "b": 0.5, "c": "x", "d": ["1", "null"]}


def test_what_is_no_value_is_refused_by_name():
    endless = []
    endless.append(endless)
    for bad in [object(), float("nan"), "a\0b", endless, {1: 2}]:
        with pytest.raises((TypeError, ValueError), match="rate"):
            to_value({"rate": bad})


def test_a_callbacks_exception_comes_out_unchanged():
    error = LookupError("line one\nline two ☃")

    def explode():
        raise error

    function = callback("pullarm_status(void)", explode)
    assert lib.pullarm_value_type(to_value(function)) == lib.PULLARM_CALLBACK
    with pytest.raises(LookupError) as caught:
        check(function())
    assert caught.value is error
    assert caught.traceback[-1].name == "explode"
    assert error not in _native._raised.values()


def test_an_observer_logs_notices_and_stops_on_an_exception(caplog):
    def interrupt(*_):
        raise KeyboardInterrupt

    def work(observer):
        observer.notice(ffi.NULL, b"100% true")
        assert not observer.progress(ffi.NULL, b"rounds", 1, 2)

    with pytest.raises(KeyboardInterrupt), Observer(interrupt) as observer:
        work(observer)
    assert caplog.messages == ["100% true"]


@pytest.mark.parametrize("bad", [[0.5], [-1], [2**32], [float("nan")], ["1"], [[1], [1, 2]], None])
def test_integers_are_never_rounded_or_wrapped(bad):
    with pytest.raises((TypeError, ValueError), match="arms"):
        _arrays.as_array(bad, np.uint32, "arms")


def test_tensors_of_any_type_are_read_and_answered_in_kind():
    tensor = torch.ones(2, 3, dtype=torch.bfloat16, requires_grad=True).T
    array = _arrays.as_array(tensor, np.float32, "x")
    assert array.flags.c_contiguous
    assert torch.equal(_arrays.like(array, tensor), torch.ones(3, 2))
    assert _arrays.like(array, [1]) is array


def test_importing_the_package_imports_no_extra(python):
    code = "import sys, pullarm; pullarm.datasets; print({'torch', 'pandas'} & set(sys.modules))"
    assert python(code) == "set()\n"
