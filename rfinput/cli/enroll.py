"""`enroll`."""

import logging
from argparse import Namespace
from itertools import islice
from pathlib import Path

from rfinput.cli.common import parse_overrides
from rfinput.cli.progress_display import show_progress
from rfinput.config.store import build_profile, find_profile_path, get_user_profile_path, load_profile
from rfinput.enrollment.gesture_editor import save_examples, select_examples_directory
from rfinput.enrollment.guide import guide_enrollment
from rfinput.enrollment.recorder import generate_confusion_warnings
from rfinput.errors import ProfileError
from rfinput.io.example_store import BACKGROUND, Examples
from rfinput.io.sources import open_sensor
from rfinput.io.take_loader import read_examples_directory
from rfinput.pipeline.factory import PipelineFactory

log = logging.getLogger(__name__)
MAX_WARNING_COUNT = 5


def handle_enroll(options: Namespace) -> None:
    if options.directory is not None:
        examples = read_examples_directory(Path(options.directory), options.config, options.gesture)
    elif options.gesture is not None:
        examples = _record_live_examples(options)
    else:
        raise ProfileError("specify the GESTURE to enroll, or --from DIR")
    with show_progress():
        added_count = save_examples(options.profile, examples, replace=options.replace)
    duplicate_count = sum(map(len, examples.takes.values())) - added_count
    gesture_names = [name for name in examples.takes if name != BACKGROUND]
    description = (
        f"{len(gesture_names)} gestures" if len(gesture_names) > 1 else next(iter(gesture_names), "background")
    )
    duplicate_suffix = f" ({duplicate_count} duplicates skipped)" if duplicate_count else ""
    assert examples.kind
    profile = load_profile(options.profile).select_kind(examples.kind)
    scope = "for every profile that uses this sensor" if profile.sharing.has_examples else f"in {profile.path}"
    if options.directory is None and gesture_names and BACKGROUND in examples.takes:
        added_count, description = added_count - 1, f"{description}, and a background,"
    log.info("enrolled %d takes of %s %s%s", added_count, description, scope, duplicate_suffix)
    if options.directory is not None:
        factory = PipelineFactory(profile, examples.kind)
        with show_progress():
            for warning in islice(generate_confusion_warnings(factory, gesture_names), MAX_WARNING_COUNT):
                log.warning("%s", warning)


def _record_live_examples(options: Namespace) -> Examples:
    from rfinput.cli.prompts import print_feedback, run_prompts

    profile_name = options.profile
    if is_new := not find_profile_path(profile_name):
        path = get_user_profile_path(profile_name)
        profile = build_profile(profile_name, {"recognizers": []}, path, parse_overrides(options))
    else:
        profile = load_profile(profile_name, parse_overrides(options))
    sensor = open_sensor(profile)
    if not is_new:
        # Fail before the takes are made if they could not be saved.
        select_examples_directory(profile_name, sensor.kind)
    factory = PipelineFactory(profile, sensor.kind, Examples() if is_new else None)
    prompts = guide_enrollment(
        factory, options.gesture, print_feedback, options.takes, options.seconds or 0, replaces_takes=options.replace
    )
    return run_prompts(prompts, sensor)
