"""Programs written against the first release keep their imports."""

from importlib import import_module

import pytest

from peakbench.moved import MOVED


def found(path):
    module, _, name = path.partition(":")
    loaded = import_module(f"peakbench.{module}")
    return getattr(loaded, name) if name else loaded


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_import_gives_the_very_thing_that_moved(old, new):
    assert found(old) is found(new)


def test_a_name_that_never_was_stays_an_error():
    with pytest.raises(ImportError):
        from peakbench.measuring.site import Nonesuch  # noqa: F401
