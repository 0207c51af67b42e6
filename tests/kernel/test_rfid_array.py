"""From a simulated hand at a sheet of tags, over LLRP on loopback, to key events in the kernel."""

from contextlib import closing

from rfinput.config.store import load_profile
from rfinput.io.sources import open_sensor
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput_backends.simulators.rfid.array import SimulatedRfidArray


def test_swipe_and_zoom_press_mapped_keys(output_factory, reader_factory):
    with closing(SimulatedRfidArray(fast=True, show=False)) as simulator:
        # The emulator is far slower than any reader.
        profile = load_profile("rfid-array", simulator.settings | {"sensor.silence_limit_s": 60})
        sensor = open_sensor(profile)
        recognizers = build_recognizers(profile, sensor.kind)
        pipeline, output = Pipeline(recognizers), output_factory(*recognizers.roles, layout="us", settle_s=0)
        keyboard, script = reader_factory("rfinput keyboard"), [(0.2, "swipe_left"), (3.2, "zoom_in")]
        with closing(sensor.samples()) as samples:
            for sample in samples:
                if script and sample.t > script[0][0]:
                    simulator.perform(script.pop(0)[1])
                output.send(pipeline.process_sample(sample), "")
                if sample.t > 6.5:
                    break
    keyboard.wait_for_key_events(8)
    assert keyboard.get_pressed_keys() == ["KEY_LEFTALT", "KEY_LEFT", "KEY_LEFTCTRL", "KEY_EQUAL"]
