"""The slow half of a profile switch: reads, fits and validates a profile without affecting the running one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rfinput.config.device import get_device_path
from rfinput.config.profile import Profile
from rfinput.config.store import get_own_examples_directory, get_user_profile_path, load_sensor_profiles
from rfinput.contracts import Backend
from rfinput.io.example_store import ExampleStore
from rfinput.pipeline.recognizer_set import RecognizerSet
from rfinput.pipeline.training import build_recognizers
from rfinput.pipeline.validation import warn_if_no_recognizers
from rfinput.runtime.file_watcher import FileWatcher


@dataclass(frozen=True)
class PreparedProfile:
    """`sensors` and `recognizers` are keyed by the name that loads each sensor's profile."""

    name: str
    sensors: Mapping[str, Backend]
    recognizers: Mapping[str, RecognizerSet]
    file_watcher: FileWatcher
    source_paths: tuple[Path, ...]


def prepare_profile(
    name: str,
    overrides: Mapping[str, object],
    create_sensor: Callable[[Profile], Backend],
    *,
    defers_slow_fits: bool = False,
) -> PreparedProfile:
    file_watcher = FileWatcher()
    own_index_path = ExampleStore(get_own_examples_directory(name)).index_path
    file_watcher.add_paths([get_user_profile_path(name), get_device_path(), own_index_path])
    parts = load_sensor_profiles(name, overrides)
    sensors = {part: create_sensor(profile) for part, profile in parts.items()}
    parts = {part: profile.select_kind(sensors[part].kind) for part, profile in parts.items()}
    file_watcher.add_paths(ExampleStore(profile.examples_directory).index_path for profile in parts.values())
    recognizers = {
        part: build_recognizers(profile, sensors[part].kind, defers_slow_fits=defers_slow_fits)
        for part, profile in parts.items()
    }
    for recognizer_set in recognizers.values():
        warn_if_no_recognizers(recognizer_set.factory)
    source_paths = [part.path for part in parts.values()]
    if get_device_path().exists() and any(part.sharing.sensor_key_path is not None for part in parts.values()):
        source_paths.append(get_device_path())
    return PreparedProfile(name, sensors, recognizers, file_watcher, tuple(source_paths))
