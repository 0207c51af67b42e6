import itertools
import json
import subprocess
import sys
import threading
import time
from contextlib import closing

import numpy as np

from rfinput_backends.simulators.ti.encoder import encode_packet
from rfinput_backends.simulators.ti.firmware import TiBoard
from tests.support.polling import wait_until
from tests.support.radar_packets import encode_takes
from training.motions.real import select_test_segments
from training.people import load_subjects

KEY_BY_GESTURE = {
    "swipe_left": "left",
    "swipe_right": "right",
    "swipe_up": "up",
    "swipe_down": "down",
    "circle_cw": "f5",
    "circle_ccw": "f6",
}
# The emulator can be slower than the radar, and the driver would then drop the backlog of a live sensor.
LAUNCHER = """
from rfinput.cli import main
from rfinput_backends.ti.uart import TiUart
TiUart.is_live = False
raise SystemExit(main())
"""


def test_real_takes_over_serial_port_press_mapped_keys(data, reader_factory, tmp_path):
    config = data / "captures/ti/cfg/markovic_awr1642_sdk20.cfg"
    (subject,) = load_subjects("markovic")
    segments = select_test_segments(subject)[0][:100]
    chip, packets, end_times_s = encode_takes(subject, segments, config)
    reader_ready, all_sent = threading.Event(), threading.Event()

    def iterate_packets(commands):
        # Sensor time is counted in frames, so one empty frame can be repeated until the reader is ready.
        idle_frame_count = 0
        while not reader_ready.wait(0.1):
            idle_frame_count += 1
            yield encode_packet(chip, 0, np.empty((0, 5)), 1)
        end_times_s[:] = [end + 0.1 * idle_frame_count for end in end_times_s]
        yield from packets
        for frame_number in itertools.count(len(packets) + 1):
            # 1500 packets far exceed a pseudo-terminal's buffer, so the driver has read all the takes.
            if frame_number > len(packets) + 1500:
                all_sent.set()
                time.sleep(0.1)
            yield encode_packet(chip, frame_number, np.empty((0, 5)), 1)

    with closing(TiBoard(chip, iterate_packets, fast=True)) as board, (tmp_path / "log").open("w+") as log:
        sensor = board.sensor_settings | {"config": str(config), "silence_limit_s": 600}
        lines = ["[sensor]", *(f"{key} = {json.dumps(value)}" for key, value in sensor.items()), "[gestures]"]
        (tmp_path / "radar.toml").write_text(
            "\n".join(lines + [f'{name} = "{key}"' for name, key in KEY_BY_GESTURE.items()])
        )
        command = [
            *(sys.executable, "-c", LAUNCHER),
            "run",
            "--profile",
            tmp_path / "radar.toml",
            "--output",
            "uinput",
            "--output",
            "json",
        ]
        with subprocess.Popen(command, stdout=log) as driver:
            try:
                keyboard = reader_factory("rfinput keyboard")
                wait_until(lambda: board.is_running, "the radar to be started")
                reader_ready.set()
                assert all_sent.wait(900)
            finally:
                driver.terminate()
        assert driver.returncode == 0
        keyboard.wait_for_removal()
        log.seek(0)
        press_times_s = [line["t"] for line in map(json.loads, log) if line["type"] == "key" and line["down"]]

    # The keys come from the kernel; the driver's log supplies only the times that assign them to takes.
    keys_by_take = [[] for _ in segments]
    for t, key in zip(press_times_s, keyboard.get_pressed_keys(), strict=True):
        keys_by_take[np.searchsorted(end_times_s, t + 0.5)].append(key)
    expected = [f"KEY_{KEY_BY_GESTURE[segment.label].upper()}" for segment in segments]
    correct_count = sum(actual == [key] for actual, key in zip(keys_by_take, expected, strict=True))
    wrong_count = sum(
        any(pressed != key for pressed in actual) for actual, key in zip(keys_by_take, expected, strict=True)
    )
    print(f"{correct_count} of 100 takes gave exactly the expected key, and {wrong_count} a wrong one")
    assert correct_count >= 95
    assert wrong_count <= 1
    key_events = keyboard.get_key_events()
    assert [down for _, down in key_events] == [1, 0] * len(press_times_s)
