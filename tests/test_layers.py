"""The allowed directions of imports, between the three packages and inside each."""

import ast
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SOURCE_DIRECTORIES = ("rfinput", "backends/rfinput_backends", "recognizers/rfinput_recognizers")
PROJECT_PACKAGES = ("rfinput", "rfinput_backends", "rfinput_recognizers", "training", "benchmarks", "tests")
CONTRACTS = "actions contracts errors events held_pose observations plugins samples settings ticks"
# Lowest layer first. A module may import from its own unit and from lower layers. The longest matching name counts.
LAYERS = {
    "rfinput": [
        "actions errors samples",
        "events observations progress settings",
        "contracts held_pose ticks",
        "plugins",
        "io.object_codec io.recording io.storage",
        "io.example_store",
        "config",
        "io",
        "pipeline",
        "config.profile_check",
        "config.editor config.obstacles runtime",
        "config.problems setup",
        "daemon enrollment",
        "analysis desktop transfer",
        "api outputs",
        "control",
        "diagnosis studio",
        "cli",
        "__init__ __main__",
    ],
    "backends/rfinput_backends": [
        "__init__ serial_ports stopwatch stream_clock tuio_tracker",
        "camera llrp mouse simulators ti tuio xethru",
        "dca1000",
        "files",
        "standard_input",
    ],
    "recognizers/rfinput_recognizers": [
        "__init__ blas channels dsp gesture_names inference",
        "detector tag_cleaning templates",
        "array_gestures enrolled finger_count front_ends glove_gestures handwriting motions pointer touch"
        " hand_gestures",
    ],
}


@cache
def list_imports(directory):
    """Return the importing file and the dotted name, split, of every import under `directory`."""
    imports = []
    for path in (ROOT / directory).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imports += [(path.relative_to(ROOT), f"{prefix}{alias.name}".split(".")) for alias in node.names]
    return imports


def find_unit(directory, module_parts):
    """Return the layer index and the name of the unit that a module belongs to."""
    levels = {unit: level for level, units in enumerate(LAYERS[directory]) for unit in units.split()}
    for unit in (".".join(module_parts[:2]), module_parts[0]):
        if unit in levels:
            return levels[unit], unit
    pytest.fail(f"{directory}: {'.'.join(module_parts)} is in no layer")


@pytest.mark.parametrize("directory", SOURCE_DIRECTORIES)
def test_package_imports_only_itself_and_the_contracts(directory):
    foreign = [
        (path, name)
        for path, name in list_imports(directory)
        if name[0] in set(PROJECT_PACKAGES) - {Path(directory).name}
    ]
    assert [(path, name) for path, name in foreign if name[0] != "rfinput" or name[1] not in CONTRACTS.split()] == []


@pytest.mark.parametrize("directory", SOURCE_DIRECTORIES)
def test_modules_import_only_from_lower_layers(directory):
    violations = []
    for path, name in list_imports(directory):
        level, unit = find_unit(directory, path.relative_to(directory).with_suffix("").parts)
        if name[0] == Path(directory).name:
            imported_level, imported_unit = find_unit(directory, name[1:])
            if imported_unit != unit and imported_level >= level:
                violations.append(f"{path} imports {'.'.join(name)}")
    assert violations == []


def test_tests_import_neither_each_other_nor_the_benchmarks():
    allowed = ("support", "fuzz", "fuzz_seeds")
    assert [
        (path, name)
        for path, name in list_imports("tests")
        if name[0] == "benchmarks" or (name[0] == "tests" and name[1] not in allowed)
    ] == []


@pytest.mark.parametrize("directory", ["recognizers", "rfinput/pipeline"])
def test_sample_processing_imports_no_clock_io_or_training_library(directory):
    banned = {"time", "datetime", "socket", "serial", "subprocess", "threading", "torch"}
    assert [(path, name) for path, name in list_imports(directory) if name[0] in banned] == []


def test_source_does_not_import_pickle():
    assert [path for source in SOURCE_DIRECTORIES for path, name in list_imports(source) if name[0] == "pickle"] == []


def test_models_total_under_5_mb():
    assert sum(path.stat().st_size for path in (ROOT / "recognizers/rfinput_recognizers/models").iterdir()) < 5e6


def test_onnx_runtime_is_imported_only_where_its_telemetry_is_disabled():
    directories = (*SOURCE_DIRECTORIES, "benchmarks", "training")
    importers = {path.name for source in directories for path, name in list_imports(source) if name[0] == "onnxruntime"}
    assert importers == {"inference.py"}
