from contextlib import closing
from itertools import chain, repeat, takewhile

import numpy as np

from rfinput.actions import Role
from rfinput.config.store import load_profile
from rfinput.io.sources import open_sensor
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.training import build_recognizers
from rfinput_backends.simulators.uwb.firmware import XethruModule
from tests.support.uwb_scenes import UwbSubject


def test_finger_counts_from_x4_stream_press_mapped_keys(output_factory, reader_factory):
    subject = UwbSubject((8, 2))
    takes = [subject.simulate_take(name) for name in ("three_fingers", "nod", "five_fingers")]
    echoes = np.array([frame.echo for take in takes for frame in take])
    output, keyboard = output_factory(Role.KEYBOARD, settle_s=0), reader_factory("rfinput keyboard")
    with closing(
        XethruModule(lambda *_: chain(echoes, repeat(echoes[-1])), fast=True, corruption_probability=0)
    ) as module:
        sensor = open_sensor(**module.sensor_settings, silence_limit_s=60)
        pipeline = Pipeline(build_recognizers(load_profile("uwb"), sensor.kind))
        with closing(sensor.samples()) as samples:
            frames = (sample for sample in samples if hasattr(sample, "echo"))
            for frame in takewhile(lambda frame: frame.t < len(echoes) / 25 + 1, frames):
                output.send(pipeline.process_sample(frame), "")
    assert keyboard.wait_for_key_events(4) == [
        (key, down) for key in ("KEY_NEXTSONG", "KEY_PLAYPAUSE") for down in (1, 0)
    ]
