"""Simulates a frequency-hopping reader, a 5 by 7 tag array, and a subject who performs RF-finger's six gestures."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rfinput import plugins
from rfinput.contracts import Fault, Simulator
from rfinput.settings import Settings
from rfinput_backends.simulators.rfid import array_motions
from rfinput_backends.simulators.rfid.array_motions import GESTURES, RATE_HZ, REST_POSITION_M, GripParameters, Joints
from rfinput_backends.simulators.rfid.array_scene import ArrayScene, Sheet
from rfinput_backends.simulators.rfid.llrp_reader import SimulatedReader
from rfinput_backends.simulators.rfid.radio import Conditions, Radio

FRONT_END = "tag_array"
REST_DURATION_S = 1.0
# Heights of the fingertip's centre above the sheet. The subject hovers a finger's width away, as the manual instructs.
HOVER_HEIGHT_M, TOUCH_HEIGHT_M = 0.017, 0.007
BINDINGS = {
    **{"swipe_left": "alt+left", "swipe_right": "alt+right", "zoom_in": "ctrl+equal", "zoom_out": "ctrl+minus"},
    **{"rotate_left": "ctrl+shift+tab", "rotate_right": "ctrl+tab"},
}


class ArraySubject:
    def __init__(self, sheet: Sheet, seed: int) -> None:
        self._sheet = sheet
        self._random = np.random.default_rng([seed, 0xBEE])
        self.grip = replace(GripParameters.draw_random(self._random), height_m=HOVER_HEIGHT_M)

    def generate_motion(self, name: str) -> Joints:
        """Return the gesture or calibration motion `name`, starting and ending at the rest position."""
        sheet, random = self._sheet, self._random
        if name == "rest":
            return array_motions.build_rest_joints(REST_POSITION_M, REST_DURATION_S)
        if name == "reach":
            phasor = np.exp(4j * np.pi * array_motions.compute_min_jerk_progress(4))
            circle_m = 0.8 * (phasor.real * sheet.half_size_m.real + 1j * phasor.imag * sheet.half_size_m.imag)
            movement = array_motions.build_pointing_joints(circle_m, self.grip, random)
        elif name.startswith("row "):
            row_y_m = ((sheet.rows + 1) / 2 - int(name.removeprefix("row "))) * sheet.pitch_m
            sweep_fraction = np.linspace(-1, 1, round(0.5 * sheet.columns * RATE_HZ))
            y_m = row_y_m + array_motions.generate_smooth_noise(random, len(sweep_fraction), 0.002)
            line_m = sweep_fraction * (sheet.half_size_m.real - sheet.pitch_m / 2) + 1j * y_m
            movement = array_motions.build_pointing_joints(line_m, replace(self.grip, height_m=TOUCH_HEIGHT_M), random)
        else:
            movement = self._generate_gesture(name)
        return array_motions.add_approach_and_return(movement, REST_POSITION_M, random)[0]

    def _generate_gesture(self, name: str) -> Joints:
        """Return an idealized thumb-and-finger gesture. The benchmarks use more variable motions."""
        # The hand holds still for about 0.25 s at each end.
        progress = np.pad(array_motions.compute_min_jerk_progress(0.8), RATE_HZ // 4, mode="edge")
        centre_m, thumb_offset_m = {
            "swipe_left": (0.15 * (0.5 - progress), 0.02j + 0 * progress),
            "swipe_right": (0.15 * (progress - 0.5), 0.02j + 0 * progress),
            "zoom_in": (0 * progress, (0.01 + 0.05 * progress) * np.exp(0.5j)),
            "zoom_out": (0 * progress, (0.06 - 0.05 * progress) * np.exp(0.5j)),
            "rotate_left": (0 * progress, 0.048 * np.exp(1.7j * progress)),
            "rotate_right": (0 * progress, 0.048 * np.exp(1.7j * (1 - progress))),
        }[name]
        return array_motions.build_hand_joints(
            centre_m + 0j, thumb_offset_m[:, None] * np.array([-1, 1]), self.grip, self._random
        )


def run_array_calibration(
    radio: Radio, scene: ArrayScene, subject: ArraySubject, settings: Mapping[str, object]
) -> Mapping[str, object]:
    """Run the front end's calibration with `subject`, and return `settings` merged with its result."""
    steps = plugins.front_ends.load(FRONT_END)(Settings(settings), with_features=False).calibration()
    prompt = next(steps)
    try:
        while True:
            scene.set_movement(radio.t, subject.generate_motion(prompt.act))
            prompt = steps.send(radio.generate_tag_reads(radio.t + prompt.seconds))
    except StopIteration as stop:
        return {**settings, **stop.value}


class SimulatedRfidArray(Simulator):
    acts = GESTURES

    def __init__(self, *, fast: bool, show: bool = True, seed: int = 0) -> None:
        sheet = Sheet()
        self._scene, self._subject = ArrayScene(sheet, seed), ArraySubject(sheet, seed)
        self._radio = Radio(self._scene, Conditions(), seed)
        calibration = run_array_calibration(self._radio, self._scene, self._subject, {})
        motion_names = [name for gesture in GESTURES for name in ("rest", gesture)] if show else []
        joints = np.concatenate([self._subject.generate_motion(name) for name in (*motion_names, "rest")])
        self._scene.set_movement(self._radio.t, joints)
        self.duration_s = len(joints) / RATE_HZ
        self._reader = SimulatedReader(self._radio, fast=fast)
        self.settings = {
            **{f"sensor.{key}": value for key, value in self._reader.sensor_settings.items()},
            "sensor.front_end": FRONT_END,
            f"front_end.{FRONT_END}": calibration,
            "recognizers": ["array_gestures"],
            "gestures": BINDINGS,
        }

    def perform(self, act: str) -> None:
        t = self._radio.t
        pose = self._scene.interpolate_joints(np.array([t]))[0]
        self._scene.set_movement(
            t, array_motions.blend_from_pose(pose, self._subject.generate_motion(act), REST_DURATION_S / 2)
        )

    def fail(self, fault: Fault | None) -> None:
        self._reader.fail(fault)

    def close(self) -> None:
        self._reader.close()
