"""These tests create real input devices, so they run only inside the guest that tests/test_kernel.py boots."""

from contextlib import closing

import pytest

from tests.support.kernel_guest import IN_GUEST, EventReader
from tests.support.programs import Libinput

if not IN_GUEST:
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(autouse=True)
def guest_guard():
    """A file that is named on the command line is collected in spite of `collect_ignore_glob`."""
    if not IN_GUEST:
        pytest.skip("this would type on the desktop; tests/test_kernel.py runs it in a guest")


@pytest.fixture
def reader_factory():
    """`reader_factory("rfinput keyboard")` waits for that device and returns an EventReader."""
    readers = []

    def open_reader(name):
        readers.append(EventReader(name))
        return readers[-1]

    yield open_reader
    for reader in readers:
        reader.close()


@pytest.fixture
def output_factory():
    """`output_factory(Role.KEYBOARD, layout="de")` returns a UinputOutput that is closed after the test."""
    from rfinput.outputs.uinput.output import UinputOutput
    from rfinput.settings import Settings

    outputs = []

    def create_output(*roles, **values):
        settings = Settings(values)
        outputs.append(UinputOutput(settings, frozenset(roles)))
        settings.check_all_read()
        return outputs[-1]

    yield create_output
    for output in outputs:
        output.close()


@pytest.fixture
def libinput():
    with closing(Libinput()) as program:
        yield program
