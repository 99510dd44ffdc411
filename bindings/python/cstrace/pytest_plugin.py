"""The cstrace_tracer fixture, which pytest finds once the package is installed."""

import errno
import os
from collections.abc import Iterator

import pytest

from . import Error, Tracer


@pytest.fixture
def cstrace_tracer() -> Iterator[Tracer]:
    """A tracer with no filters. Without CoreSight the test fails, or is skipped if
    CSTRACE_SKIP_WITHOUT_HARDWARE is 1 in the environment."""
    try:
        tracer = Tracer()
    except Error as error:
        if error.errno == errno.ENODEV and os.getenv("CSTRACE_SKIP_WITHOUT_HARDWARE") == "1":
            pytest.skip(str(error.strerror))
        raise pytest.fail.Exception(str(error.strerror), pytrace=False) from None
    with tracer:
        yield tracer
