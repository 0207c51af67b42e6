"""From a simulated glove, over LLRP on loopback, to key events in the kernel."""

from contextlib import closing
from itertools import takewhile

from rfinput.config.store import load_profile
from rfinput.io.sources import open_sensor
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput_backends.simulators.rfid.glove import SimulatedRfidGlove


def test_three_finger_zoom_presses_mapped_keys(output_factory, reader_factory):
    with closing(SimulatedRfidGlove(fast=True, show=False)) as glove:
        # Reads come far more slowly in the emulator than from any reader.
        profile = load_profile("rfid-glove", {**glove.settings, "sensor.silence_limit_s": 60})
        reader = open_sensor(profile)
        glove.perform("zoom_in")
        with closing(reader.samples()) as samples:
            reads = list(takewhile(lambda sample: sample.t < 3.5, samples))
    recognizers = build_recognizers(profile, reader.kind)
    output = output_factory(*recognizers.roles, layout="us", settle_s=0)
    keyboard = reader_factory("rfinput keyboard")
    output.send(list(Pipeline(recognizers).replay(reads)), "")
    keyboard.wait_for_key_events(4)
    assert keyboard.get_pressed_keys() == ["KEY_LEFTCTRL", "KEY_EQUAL"]
