"""The public Python API. It sends no input to the desktop."""

import os
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from rfinput import plugins
from rfinput.analysis import trace
from rfinput.analysis.confusion_plot import plot_confusion_matrix
from rfinput.analysis.stage_plot import plot_stages
from rfinput.config.profile import Profile, parse_profile
from rfinput.config.store import DEFAULT_PROFILE, ProfileName, apply_overrides, load_profile
from rfinput.contracts import Backend, Reader
from rfinput.enrollment.evaluation import ConfusionMatrix, cross_validate, evaluate_examples
from rfinput.enrollment.gesture_editor import save_examples
from rfinput.errors import InputError, ProfileError, suggest
from rfinput.events import Event, Gesture, Ranking
from rfinput.io.example_store import Examples, ExampleStore
from rfinput.io.tables import Source, open_source
from rfinput.io.take_loader import read_example_sources, read_examples_directory, read_take
from rfinput.pipeline.factory import PipelineFactory, get_example_recognizer_name
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.ranking import rank_samples
from rfinput.pipeline.recognizer_set import RecognizerSet
from rfinput.pipeline.training import build_recognizers, fit_recognizers
from rfinput.progress import track_samples
from rfinput.samples import Kind

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FilePath = str | os.PathLike[str]
Takes = FilePath | Mapping[str, Iterable[Source]]
"""A directory with a subdirectory of files for each gesture, or each gesture's takes by its name."""


def stream(source: Source | Backend, profile: Profile | ProfileName = DEFAULT_PROFILE) -> Generator[Event]:
    """Yield all events and actions that the driver would produce. A file is read without real-time pacing."""
    source = source if isinstance(source, Backend) else open_source(source)
    pipeline = Pipeline(build_recognizers(_resolve_profile(profile), source.kind))
    if isinstance(source, Reader):
        yield from pipeline.replay(source.samples())
    else:
        with closing(source.samples()) as samples:
            yield from pipeline.replay(samples)


def gestures(source: Source | Backend, profile: Profile | ProfileName = DEFAULT_PROFILE) -> Generator[Gesture]:
    """Yield each accepted gesture as soon as it is decided."""
    with closing(stream(source, profile)) as events:
        yield from (event for event in events if isinstance(event, Gesture))


class Matcher:
    """Ranks files and tables, each as one take, against a profile's gestures or a built-in vocabulary."""

    def __init__(
        self,
        profile: Profile | ProfileName = DEFAULT_PROFILE,
        *,
        vocabulary: str | None = None,
        overrides: Mapping[str, object] | None = None,
    ) -> None:
        """`overrides` has dotted profile keys, as `--set` does."""
        if vocabulary is None:
            self._profile = _resolve_profile(profile, overrides)
        else:
            self._profile = _create_vocabulary_profile(vocabulary, overrides or {})
        self._examples = None if vocabulary is None else Examples()
        self._recognizers: dict[Kind, RecognizerSet] = {}

    def rank(self, file: Source) -> Ranking:
        file = open_source(file)
        if file.kind not in self._recognizers:
            self._recognizers[file.kind] = fit_recognizers(PipelineFactory(self._profile, file.kind, self._examples))
        return rank_samples(self._recognizers[file.kind], read_take(file))


def enroll_gestures(
    profile: ProfileName, takes: Takes, *, replace: bool = False, config: FilePath | None = None
) -> int:
    """Store `takes` with the profile, which is created if it does not exist. Return how many of them were new."""
    return save_examples(profile, _read_takes(takes, config), replace=replace)


def evaluate_profile(
    profile: Profile | ProfileName, takes: Takes | None = None, *, config: FilePath | None = None
) -> ConfusionMatrix:
    """Rank the held-out `takes`. Without them, cross-validate the enrolled ones."""
    profile = _resolve_profile(profile)
    enrolled_examples = ExampleStore(profile.examples_directory).load_examples()
    test_examples = enrolled_examples if takes is None else _read_takes(takes, config)
    if test_examples.kind is None:
        raise ProfileError(f"{profile.name!r} has no enrolled gestures; run `rfinput enroll`, or pass --from DIR")
    factory = PipelineFactory(profile, test_examples.kind, enrolled_examples)
    confusion = cross_validate(factory) if takes is None else evaluate_examples(factory, test_examples)
    if not confusion.gestures:
        raise ProfileError("cross-validation needs a gesture with at least 2 takes; enroll more takes")
    return confusion


def plot_confusion(confusion: ConfusionMatrix, path: FilePath | None = None, *, title: str = "") -> Figure:
    """Return a matplotlib figure, and save it if `path` is given."""
    return plot_confusion_matrix(confusion, title, Path(path) if path else None)


def plot_recording(
    source: Source, path: FilePath | None = None, *, profile: Profile | ProfileName = DEFAULT_PROFILE
) -> Figure:
    """Return a matplotlib figure of every stage of the front end, and save it if `path` is given."""
    file = open_source(source)
    front_end = PipelineFactory(_resolve_profile(profile), file.kind, Examples()).create_front_end(with_features=True)
    samples = track_samples(file.samples(), "plotting")
    return plot_stages(front_end, samples, file.path.name, Path(path) if path else None)


def extract_trace(
    source: Source,
    path: FilePath | None = None,
    *,
    profile: Profile | ProfileName = DEFAULT_PROFILE,
    smooth: bool = True,
) -> trace.Trace:
    """Return the contacts as a structured array of t, id, x, y and z. Save it as CSV if `path` is given."""
    file = open_source(source)
    if path and Path(path).exists() and file.path.exists() and file.path.samefile(path):
        raise InputError(f"{path}: the trace would overwrite its own recording; choose another file name")
    samples = track_samples(file.samples(), "tracing")
    rows = trace.extract_trace(
        PipelineFactory(_resolve_profile(profile), file.kind, Examples()), samples, smooth=smooth
    )
    if path:
        trace.write_trace(rows, Path(path))
    return rows


def _read_takes(takes: Takes, config: FilePath | None) -> Examples:
    if isinstance(takes, Mapping):
        return read_example_sources(takes)
    if not isinstance(takes, str | os.PathLike):
        raise InputError(f"takes are a directory, or a dict of lists by gesture name, not {type(takes).__name__}")
    return read_examples_directory(Path(takes), Path(config) if config else None)


def _resolve_profile(profile: Profile | ProfileName, overrides: Mapping[str, object] | None = None) -> Profile:
    if not isinstance(profile, Profile):
        return load_profile(profile, overrides)
    if overrides:
        raise ProfileError("a loaded profile takes no overrides; pass them to load_profile")
    return profile


def _create_vocabulary_profile(name: str, overrides: Mapping[str, object]) -> Profile:
    valid_names = set(plugins.recognizers.list_names()) - {get_example_recognizer_name()}
    if name not in valid_names:
        raise ProfileError(f"there is no vocabulary {name!r}; {suggest(name, valid_names)}")
    return parse_profile(apply_overrides({"recognizers": [name]}, overrides), Path(name), examples_directory=Path())
