"""`gestures list`, `rename`, `delete`, `export` and `import`."""

import json
import logging
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from rfinput.cli.profiles import log_problems
from rfinput.config.store import load_profile
from rfinput.enrollment.gesture_editor import delete_gesture, rename_gesture
from rfinput.errors import RfinputError
from rfinput.io.example_store import BACKGROUND, ExampleStore
from rfinput.transfer import export_profile, import_archive

log = logging.getLogger(__name__)


def handle_list(options: Namespace) -> None:
    profile = load_profile(options.profile)
    takes_by_gesture = ExampleStore(profile.examples_directory).load_examples().takes
    if not takes_by_gesture:
        log.info("%r has no enrolled gestures; add one with `rfinput enroll`", profile.name)
    for gesture, takes in takes_by_gesture.items():
        take_times = ([sample.t for sample in take] or [0.0] for take in takes)
        durations_s = [round(max(times) - min(times), 2) for times in take_times]
        is_mapped = any(mode.gestures.get(gesture) for mode in profile.mapping.layers.values())
        if options.json:
            print(json.dumps({"gesture": gesture, "takes": len(takes), "seconds": durations_s, "mapped": is_mapped}))
        else:
            suffix = "" if is_mapped or gesture == BACKGROUND else ", not mapped"
            durations_text = ", ".join(f"{duration_s:.1f}" for duration_s in durations_s)
            print(f"{gesture:<20} {len(takes)} takes ({durations_text} s){suffix}")


def handle_rename(options: Namespace) -> None:
    paths = rename_gesture(options.profile, options.gesture, options.new_name)
    log.info("renamed %r to %r%s", options.gesture, options.new_name, _format_paths(", also in", paths))


def handle_delete(options: Namespace) -> None:
    paths = delete_gesture(options.profile, options.gesture, options.take)
    if paths is None:
        log.info("deleted take %d of %r", options.take, options.gesture)
    else:
        log.info("deleted %r%s", options.gesture, _format_paths(", with its mappings in", paths))


def _format_paths(prefix: str, paths: Sequence[Path]) -> str:
    return f"{prefix} {', '.join(map(str, paths))}" if paths else ""


def handle_export(options: Namespace) -> None:
    path = Path(options.file)
    if path.exists() and not options.force:
        raise RfinputError(f"{path} exists already; choose another name, or pass --force to replace it")
    export_profile(options.profile, path)
    log.info("saved %s", path)


def handle_import(options: Namespace) -> None:
    import_archive(options.profile, Path(options.file), replace_mappings=options.replace)
    log_problems(options.profile)
