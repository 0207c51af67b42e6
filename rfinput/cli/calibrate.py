"""`calibrate`."""

import logging
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from rfinput.cli.common import parse_overrides
from rfinput.cli.prompts import print_feedback, run_prompts
from rfinput.config.profile import Profile
from rfinput.config.profile_check import get_sample_kind
from rfinput.config.store import load_profile
from rfinput.enrollment.guide import guide_calibration, save_calibration_result
from rfinput.io.sources import open_sensor
from rfinput.pipeline.factory import PipelineFactory

log = logging.getLogger(__name__)


def handle_calibrate(options: Namespace) -> None:
    def load_with_settings(settings: Mapping[str, object]) -> Profile:
        return load_profile(options.profile, {**parse_overrides(options), **settings})

    if options.sheet:
        factory = PipelineFactory(load_with_settings({}), get_sample_kind(load_with_settings({})))
        Path(options.sheet).write_text(factory.create_front_end().sheet(), encoding="utf-8")
        log.info("saved %s; print it at 100%% scale", options.sheet)
        return
    sensor = open_sensor(load_with_settings({}))
    result = run_prompts(guide_calibration(load_with_settings, sensor.kind, print_feedback), sensor)
    paths = save_calibration_result(options.profile, load_with_settings({}), sensor.kind, result)
    log.info(
        "%s",
        f"saved the calibration in {' and '.join(map(str, paths))}" if paths else "this sensor needs no calibration",
    )
    print(f"recognised {result.recognized_count} of {result.checked_count} gestures")
    if result.recognized_count < result.checked_count:
        log.warning("to enroll your own examples of a missed gesture, run: rfinput enroll NAME")
