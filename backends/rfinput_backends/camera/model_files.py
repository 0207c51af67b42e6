"""Locates the published hand models, which are not part of the package, and checks for the extra `camera`."""

import os
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_data_path

from rfinput.contracts import Download

DIRECTORY_VARIABLE = "RFINPUT_HAND_MODELS"
PALM_MODEL_NAME, LANDMARK_MODEL_NAME = "palm_detection_lite.tflite", "hand_landmark_lite.tflite"
BASE_URL = "https://storage.googleapis.com/mediapipe-assets"
# The object generation, SHA-256 and size of each file. The generations and checksums are those of MediaPipe's
# third_party/external_files.bzl, and the files in its 0.10.21 wheel have the same checksums.
_PINNED_VERSIONS = {
    PALM_MODEL_NAME: (1661875885885770, "e9a4aaddf90dda56a87235303cf00e4c2d3fb28725f68fd88772997dac905c18", 1985440),
    LANDMARK_MODEL_NAME: (
        1661875766398729,
        "048edd3645c9bf7397d19a9f6e3a42957d6e414c9bea6598030a2e9b624156e6",
        2071597,
    ),
}
_EXTRA_MODULES = ("av", "ai_edge_litert", "PIL")


def get_model_directory() -> Path:
    return Path(os.environ.get(DIRECTORY_VARIABLE) or user_data_path("rfinput", appauthor=False) / "hand-models")


def list_missing_models() -> list[Download]:
    directory = get_model_directory()
    return [
        Download(
            "a MediaPipe hand model by Google, Apache-2.0",
            f"{BASE_URL}/{name}?generation={generation}",
            sha256,
            size_bytes,
            directory / name,
        )
        for name, (generation, sha256, size_bytes) in _PINNED_VERSIONS.items()
        if not (directory / name).is_file()
    ]


def describe_missing_requirement() -> str:
    """Return what hand tracking lacks and how to get it, or the empty string."""
    if not all(map(find_spec, _EXTRA_MODULES)):
        return (
            "hand tracking needs the extra `camera`; in rfinput's source directory, run "
            "`pipx install --force --python python3.14 '.[camera]'`, or without pipx `pip install '.[camera]'`"
        )
    if missing := list_missing_models():
        return (
            f"{get_model_directory()} lacks {' and '.join(model.path.name for model in missing)}; "
            f"`rfinput setup --profile camera` downloads the models, or set {DIRECTORY_VARIABLE} to their directory"
        )
    return ""
