"""`setup`: sensor, profile, permission, calibration, service. Each change is shown before it is made."""

import logging
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import suppress

from rfinput.cli.current_profile import get_current_profile
from rfinput.cli.dialogue import ConsoleDialog
from rfinput.cli.prompts import print_feedback, run_prompts
from rfinput.cli.setup_sensor import prepare_sensor
from rfinput.config.profile import Profile
from rfinput.config.store import (
    find_profile_path,
    get_profile_reference,
    load_profile,
    load_sensor_profiles,
    split_profile_name,
)
from rfinput.config.user_state import save_selected_profile
from rfinput.contracts import Backend
from rfinput.control.client import NotRunningError, send_request
from rfinput.desktop.gnome import GnomeFocus
from rfinput.enrollment.guide import guide_calibration, save_calibration_result
from rfinput.errors import CalibrationError, RfinputError, SensorError
from rfinput.io.sources import open_sensor
from rfinput.settings import expand_home_directory
from rfinput.setup import downloads, gnome_extension, installation

log = logging.getLogger(__name__)


def handle_setup(options: Namespace) -> int:
    if sys.platform == "linux" and os.geteuid() == 0 and os.environ.get("SUDO_USER", "root") != "root":
        raise RfinputError("run this without sudo, or root would own the profile; setup calls sudo when needed")
    dialog = ConsoleDialog(assume_yes=options.yes, dry_run=options.dry_run)
    planned_sensors: list[Backend] = []

    def open_planned_sensor(profile: Profile) -> Backend:
        planned_sensors.append(open_sensor(profile))
        return planned_sensors[-1]

    profile_name = prepare_sensor(dialog, options, open_planned_sensor)
    is_installation_ok = sys.platform != "linux" or _install_udev_rule(dialog)
    has_files = True
    if profile_name:
        # A preview has saved nothing, so the profile does not have the new sensor yet.
        sensors = (dialog.is_preview_only and planned_sensors[-1:]) or _open_sensors(profile_name)
        is_installation_ok &= sys.platform != "linux" or _install_sensor_rules(dialog, sensors)
        has_files = _install_sensor_files(dialog, sensors, options.models)
    is_installation_ok &= _install_gnome_extension(dialog)
    is_profile_usable = profile_name is not None and has_files and _calibrate_sensors(dialog, profile_name)
    if profile_name and is_profile_usable and not dialog.is_preview_only:
        _select_profile(split_profile_name(profile_name)[0])
    if is_profile_usable and sys.platform == "linux":
        is_installation_ok &= _install_service(dialog)
    if dialog.is_preview_only:
        print("\nNothing was changed." + " Run this in a terminal, or add --yes." * (not options.dry_run))
        return 0 if options.dry_run else 1
    if is_profile_usable:
        state = "ready and in use" if is_installation_ok else "in use, but a step above failed"
        print(f"\nThe profile {profile_name} is {state}. To diagnose problems: rfinput doctor")
    return 0 if is_profile_usable and is_installation_ok else 1


def _format_profile_option(profile_name: str) -> str:
    return "" if profile_name == get_current_profile() else f" --profile {shlex.quote(profile_name)}"


def _select_profile(name: str) -> None:
    """Make `name` the profile in use. If a driver runs, it switches now."""
    reference = get_profile_reference(name)
    if reference != get_current_profile():
        save_selected_profile(reference)
        try:
            with suppress(NotRunningError):
                send_request("use", profile=reference)
        except RfinputError as error:
            log.warning("the running driver has kept its profile: %s", error)


def _install_udev_rule(dialog: ConsoleDialog) -> bool:
    """Return False only if the installation was attempted and failed."""
    change = installation.plan_udev_change()
    if change is None:
        print("\nThe udev rule is installed.")
        return True
    title = "Permission. With this rule, any program of the user at the screen can type and click, but not read keys"
    return _confirm_and_apply_change(dialog, title, change, "Install the rule?")


def _open_sensors(profile_name: str) -> list[Backend]:
    return (
        list(map(open_sensor, load_sensor_profiles(profile_name).values())) if find_profile_path(profile_name) else []
    )


def _install_sensor_rules(dialog: ConsoleDialog, sensors: Sequence[Backend]) -> bool:
    try:
        change = installation.plan_sensor_rules(sensor.udev_rule for sensor in sensors)
    except SensorError as error:
        log.error("%s", error)
        return False
    title = "Sensor permission. With this rule, any program of the user at the screen can read that one device"
    return change is None or _confirm_and_apply_change(dialog, title, change, "Install the rule?")


def _install_sensor_files(dialog: ConsoleDialog, sensors: Sequence[Backend], directory: str | None) -> bool:
    """Return False if a sensor still lacks a file. `directory` holds the files, if the user has named one."""
    files = list(dict.fromkeys(file for sensor in sensors for file in sensor.list_missing_files()))
    if not files:
        return True
    steps = [
        f"copy {file.path.name} from {directory} to {file.path.parent}"
        if directory
        else f"download {file.url} ({file.description}; {file.size_bytes / 1e6:.1f} MB) to {file.path.parent}"
        for file in files
    ]
    title = "Models. The sensor needs these files; each is checked against its published checksum"
    if not dialog.confirm_changes(title, steps, "Copy them?" if directory else "Download them?", default=True):
        directory = dialog.read_line("A directory that holds them [Enter for none]")
        if not directory:
            print("The sensor cannot start without them. To take them from a directory: rfinput setup --models DIR")
            return dialog.is_preview_only
    try:
        for file in files:
            if directory:
                downloads.copy_file(file, expand_home_directory(directory))
            else:
                downloads.download_file(file)
    except RfinputError as error:
        log.error("%s", error)
        return False
    return True


def _install_gnome_extension(dialog: ConsoleDialog) -> bool:
    if not GnomeFocus.suits_session():
        return True
    try:
        change = gnome_extension.plan_extension_change()
    except RfinputError as error:
        log.error("%s", error)
        return False
    if change is None:
        print("\nThe GNOME Shell extension is installed.")
        return True
    title = (
        "GNOME. From your next login, this extension tells the driver the focused application and the keyboard layout"
    )
    return _confirm_and_apply_change(dialog, title, change, "Install the extension?")


def _calibrate_sensors(dialog: ConsoleDialog, profile_name: str) -> bool:
    """Return False if recognition is too unreliable to send input to the desktop."""
    steps = [
        "guide you through a few movements, which send no keys",
        "save the calibration with the sensor's settings",
    ]
    if not dialog.confirm_changes("Calibration and check", steps, "Start?", default=True):
        return True
    # A list, so that `all` does not short-circuit: every sensor is calibrated even if an earlier one fails.
    return all([_calibrate_part(part_name) for part_name in load_sensor_profiles(profile_name)])  # noqa: C419


def _calibrate_part(profile_name: str) -> bool:
    def load_with_settings(settings: Mapping[str, object]) -> Profile:
        return load_profile(profile_name, settings)

    sensor = open_sensor(load_with_settings({}))
    profile_option = _format_profile_option(profile_name)
    retry_command = f"rfinput setup{profile_option}"
    try:
        result = run_prompts(guide_calibration(load_with_settings, sensor.kind, print_feedback), sensor)
    except (SensorError, CalibrationError) as error:
        log.error("%s; after fixing this, run: %s", error, retry_command)
        return False
    save_calibration_result(profile_name, load_with_settings({}), sensor.kind, result)
    if not result.checked_count:
        print(f"There is no gesture to check yet. Enroll one: rfinput enroll wave{profile_option}")
        return True
    print(f"Recognised {result.recognized_count} of {result.checked_count} gestures.")
    if result.recognized_count < result.checked_count:
        print(f"To enroll your own examples of a missed gesture: rfinput enroll GESTURE{profile_option}")
    if 2 * result.recognized_count < result.checked_count:
        log.error("too few gestures recognised to run the driver (under 50%%); to retry, run: %s", retry_command)
    return 2 * result.recognized_count >= result.checked_count


def _install_service(dialog: ConsoleDialog) -> bool:
    print("\nTo start the driver manually: rfinput run")
    if not installation.has_systemd():
        print("This computer does not run systemd; add that command with --wait to your autostart instead.")
        return True
    title = "Service. It starts the driver now, and with each graphical login"
    return _confirm_and_apply_change(dialog, title, installation.plan_service_change(), "Install the service?")


def _confirm_and_apply_change(
    dialog: ConsoleDialog, title: str, change: installation.SystemChange, prompt: str
) -> bool:
    if dialog.confirm_changes(title, change.describe_steps(), prompt, default=False):
        try:
            change.apply_steps()
        except RfinputError as error:
            log.error("%s", error)
            return False
    return True
