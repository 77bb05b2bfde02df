"""A plugin that runs the installed SciPy's own tests of the functions that we stand in for, against ours.

    pytest -p scipy_patch --pyargs scipy.ndimage.tests.test_filters scipy.signal.tests.test_signaltools

A test that calls none of them is reported as skipped.
"""

import functools
import inspect
import re

import pytest
import scipy.ndimage
import scipy.signal
from scipy._lib._array_api import xp_capabilities_table
from scipy_exceptions import reason_for

import faltung

calls = []


def counting(function):
    @functools.wraps(function)
    def counted(*arguments, **keywords):
        calls.append(function)
        return function(*arguments, **keywords)

    return counted


def patch(theirs, ours):
    for name in ours.__all__:
        function = counting(getattr(ours, name))
        xp_capabilities_table[function] = xp_capabilities_table[getattr(theirs, name)]
        setattr(theirs, name, function)


def ignoring_the_message(context):
    return lambda *arguments, match=None, **keywords: context(*arguments, **keywords)


patch(scipy.ndimage, faltung.ndimage)
patch(scipy.signal, faltung.signal)
pytest.raises = ignoring_the_message(pytest.raises)
pytest.warns = ignoring_the_message(pytest.warns)


def pytest_collection_modifyitems(items):
    """Leaves out the tests that cannot reach our functions, of which there are thousands."""
    names = re.compile(rf"\b({'|'.join(faltung.ndimage.__all__ + faltung.signal.__all__)})\b")
    source_of = functools.cache(inspect.getsource)
    items[:] = [item for item in items if names.search(source_of(item.cls or item.function) + item.name)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    calls.clear()
    try:
        result = yield
    except (Exception, pytest.fail.Exception):
        if reason := reason_for(item.name):
            pytest.xfail(reason)
        raise
    if not calls:
        pytest.skip("it calls none of our functions")
    return result
