"""`profile show`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from rfinput.cli.current_profile import select_profile
from rfinput.config.device import get_backend_name, get_device_path
from rfinput.config.problems import find_problems
from rfinput.config.profile_check import check_profile
from rfinput.config.store import load_sensor_profiles
from rfinput.config.toml_text import format_value, get_nested
from rfinput.pipeline.recognizer_set import RecognizerSet


def handle_show(options: Namespace) -> None:
    for name, profile in load_sensor_profiles(select_profile(options.name)).items():
        summary = _summarize_profile(name, check_profile(profile))
        print(json.dumps(summary) if options.json else "\n".join(_format_summary(summary)))


def _summarize_profile(name: str, recognizers: RecognizerSet) -> dict[str, Any]:
    factory, profile = recognizers.factory, recognizers.factory.profile
    is_shared = profile.sharing.sensor_key_path is not None and get_device_path().exists()
    layers = []
    for (mode_name, app), mode in profile.mapping.layers.items():
        tables = ((), ("apps", app), ("modes", mode_name))
        layer: dict[str, object] = {
            "mode": mode_name,
            "app": app,
            "recognizers": factory.list_active_recognizers(mode),
        }
        for key in ("gestures", "continuous"):
            entries = (get_nested(profile.values, (*table, key)) or {} for table in tables)
            layer[key] = {gesture: action for entry in entries for gesture, action in entry.items()}
        layers.append({**layer, "timeout_s": mode.timeout_s})
    return {
        "profile": name,
        "path": str(profile.path),
        "backend": get_backend_name(profile.values),
        "sensor_path": str(get_device_path() if is_shared else profile.path),
        "enrolled": sorted(factory.enrolled_gestures),
        "shares_takes": profile.sharing.has_examples,
        "wake": profile.recognition.engagement.wake,
        "outputs": profile.output.names,
        "layers": layers,
        "problems": [problem.message for problem in find_problems(recognizers)],
    }


def _format_summary(summary: dict[str, Any]) -> Iterator[str]:
    yield f"profile   {summary['profile']} ({summary['path']})"
    is_shared = summary["sensor_path"] != summary["path"]
    yield f"sensor    {summary['backend']}" + f" ({summary['sensor_path']})" * is_shared
    yield f"enrolled  {', '.join(summary['enrolled']) or 'none'} ({'shared' if summary['shares_takes'] else 'its own'})"
    yield f"outputs   {', '.join(summary['outputs']) or 'none'}"
    if summary["wake"]:
        yield f"wake      {summary['wake']}"
    for layer in summary["layers"]:
        title = f"application {layer['app']}" if layer["app"] else f"mode {layer['mode']}"
        timeout = f"; ends after {layer['timeout_s']:g} s without use" if layer["timeout_s"] else ""
        yield f"\n{title} (recognizers: {', '.join(layer['recognizers']) or 'none'}{timeout})"
        yield from (f"  {gesture:<20} {format_value(action)}" for gesture, action in layer["gestures"].items())
        yield from (
            f"  {f'{name} (continuous)':<20} {format_value(action)}" for name, action in layer["continuous"].items()
        )
    yield from (f"{'' if index else '\n'}! {message}" for index, message in enumerate(summary["problems"]))
