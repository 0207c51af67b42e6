import subprocess

import pytest

from rfinput.events import Gesture, Status
from rfinput.outputs.notification import Notification, NotificationFormatter
from rfinput.settings import Settings
from tests.support.fake_desktop import FakeDbusService, require_programs
from tests.support.polling import wait_until
from tests.support.programs import BackgroundProcess, run_x_server
from tests.support.synthetic_hand import SyntheticHand, create_pipeline

pytest_plugins = ["tests.support.fake_desktop"]


class FakeNotificationService(FakeDbusService):
    def __init__(self):
        self.notifications = []
        super().__init__("org.freedesktop.Notifications")

    def Notify(self, path, program, replaces_id, icon, summary, body, actions, hints, timeout_ms):
        self.notifications.append((replaces_id, summary, body, hints["transient"][1]))
        return "u", replaces_id or 7


def create_gesture(name, text=""):
    return Gesture(name, 0, 1, 1, 1.0, text)


@pytest.fixture
def output(resources):
    return resources.add(Notification(Settings(), frozenset()))


@pytest.mark.parametrize(
    ("includes_gestures", "expected"),
    [
        (True, ["circle ccw · Listening", "swipe up · Mode: reading", "swipe left", "Asleep"]),
        (False, ["Listening", "Mode: reading", "Asleep"]),
    ],
)
def test_formatter_reports_wake_mode_gestures_and_sleep(includes_gestures, expected):
    gesture_pipeline = create_pipeline(
        "engagement.wake = 'circle_ccw'\ngestures.swipe_up = { mode = 'reading' }\n[modes.reading]"
    )
    hand = SyntheticHand().add_rest().add_swipe("right").add_circle().add_swipe("up").add_swipe("left").add_rest(11)
    formatter = NotificationFormatter(includes_gestures=includes_gestures)
    assert [
        message
        for sample in hand.samples
        if (message := formatter.format_events(gesture_pipeline.process_sample(sample)))
    ] == expected


def test_formatter_omits_characters_and_zone_and_application_changes():
    formatter = NotificationFormatter(includes_gestures=True)
    statuses = [Status(0, state, "default", "firefox") for state in ("ready", "outside", "ready")]
    assert formatter.format_events([*statuses, create_gesture("a", text="a")]) == ""
    assert formatter.format_events([Status(0, "paused", "default", "firefox")] * 2) == "Paused"


def test_transient_notification_is_replaced_and_name_is_not_sent_as_markup(bus, resources, output):
    service = resources.add(FakeNotificationService())
    for count, name in enumerate(["wave", "<b>x</b>\n"], start=1):
        output.send([create_gesture(name)], "")
        wait_until(lambda count=count: len(service.notifications) == count, name)
    assert service.notifications == [(0, "wave", "", True), (7, "<b>x</b> ", "", True)]


def test_blocked_service_does_not_block_send_or_build_backlog(bus, resources, output):
    service = resources.add(FakeNotificationService())
    service.replies_enabled.clear()
    for index in range(1000):
        output.send([create_gesture(str(index))], "")
    service.replies_enabled.set()
    wait_until(lambda: service.notifications and service.notifications[-1][1] == "999", "the newest notification")
    assert len(service.notifications) < 30


def test_missing_bus_prints_and_logs_nothing(output, capsys, caplog):
    output.send([create_gesture("wave")], "")
    output.close()
    assert (*capsys.readouterr(), caplog.text) == ("", "", "")


def test_dunst_shows_single_notification(bus, resources, output):
    require_programs("Xvfb", "dunst", "dunstctl", "stdbuf")
    display = resources.add(run_x_server("Xvfb")).display
    dunst = resources.add(
        BackgroundProcess("stdbuf", "-oL", "dunst", "-print", "-config", "/dev/null", DISPLAY=display)
    )

    def query_displayed_count():
        return subprocess.run(["dunstctl", "count", "displayed"], capture_output=True, text=True).stdout.strip()

    dunst.wait_until(lambda: query_displayed_count() == "0", "dunst to register on the bus")
    for name in ("wave", "a<b"):
        output.send([create_gesture(name)], "")
        dunst.wait_until(lambda name=name: f"\tsummary: '{name}'" in dunst.lines, name)
    dunst.wait_until(lambda: sum(line.startswith("\tid: ") for line in dunst.lines) == 2, "both notification IDs")
    assert len({line for line in dunst.lines if line.startswith("\tid: ")}) == 1
    assert "\tformatted: '<b>a&lt;b</b>'" in dunst.lines
