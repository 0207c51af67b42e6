import os
import subprocess
from pathlib import Path

import pytest

from rfinput.actions import Role
from rfinput.errors import OutputError
from tests.support.kernel_guest import list_device_nodes
from tests.support.polling import wait_until

NOBODY_UID = 65534


def query_udev_properties(name):
    command = ["udevadm", "info", "--query=property", list_device_nodes()[name]]
    return dict(line.split("=", 1) for line in subprocess.check_output(command, text=True).splitlines())


def test_udev_and_libinput_classify_each_device(output_factory, libinput):
    output_factory(*Role)
    output_factory(Role.TOUCH, touch="touchscreen")
    expected = {
        "rfinput keyboard": ({"KEY", "KEYBOARD"}, "k"),
        "rfinput pointer": ({"MOUSE"}, "p"),
        "rfinput absolute pointer": ({"MOUSE"}, "p"),
        "rfinput touchpad": ({"TOUCHPAD"}, "pg"),
        "rfinput touchscreen": ({"TOUCHSCREEN"}, "t"),
    }
    for name, (classes, capabilities) in expected.items():
        assert f" cap:{capabilities} " in libinput.wait_for_device(name) + " "
        flags = {
            key for key, value in query_udev_properties(name).items() if key.startswith("ID_INPUT_") and value == "1"
        }
        assert flags == {f"ID_INPUT_{device_class}" for device_class in classes}, name
    # libinput offers disable-while-typing only for a touchpad that it classifies as internal.
    assert "dwt" not in libinput.wait_for_device("rfinput touchpad")
    assert not libinput.get_unexpected_lines()


@pytest.mark.parametrize(
    ("roles", "expected_names"),
    [
        ((), set()),
        ((Role.KEYBOARD,), {"rfinput keyboard"}),
        ((Role.ABSOLUTE_POINTER, Role.TOUCH), {"rfinput absolute pointer", "rfinput touchpad"}),
    ],
)
def test_only_requested_devices_exist_until_close(output_factory, roles, expected_names):
    def list_rfinput_devices():
        return {name for name in list_device_nodes() if name.startswith("rfinput")}

    output = output_factory(*roles)
    assert list_rfinput_devices() == expected_names
    output.close()
    wait_until(lambda: not list_rfinput_devices(), "the devices to be removed")


@pytest.fixture
def unprivileged_output_factory(output_factory):
    """Creates an output as the user nobody. A first output is created as root, to import the modules."""
    output_factory(Role.KEYBOARD).close()

    def create_output():
        os.setresuid(NOBODY_UID, NOBODY_UID, 0)
        try:
            return output_factory(Role.KEYBOARD)
        finally:
            os.setresuid(0, 0, 0)

    return create_output


def test_permission_error_includes_udev_rule(unprivileged_output_factory):
    with pytest.raises(OutputError, match=r"(?s)Permission denied.*rfinput setup.*uaccess.*70-rfinput-uinput\.rules"):
        unprivileged_output_factory()


def test_output_requires_access_to_uinput_node_only(unprivileged_output_factory):
    node = Path("/dev/uinput")
    os.chown(node, NOBODY_UID, -1)
    try:
        unprivileged_output_factory()
    finally:
        os.chown(node, 0, -1)
    assert "rfinput keyboard" in list_device_nodes()
