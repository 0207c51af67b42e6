"""Fits a profile's recognizers to the user's examples."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any

from rfinput.actions import Phase
from rfinput.config.profile import Profile
from rfinput.contracts import ModelCache, Recognizer, Take
from rfinput.events import Manipulation
from rfinput.io.example_store import BACKGROUND, Examples, RawTake
from rfinput.pipeline.caching import open_model_cache
from rfinput.pipeline.counter_examples import CounterExample, CounterExamples, find_counter_examples
from rfinput.pipeline.factory import PipelineFactory
from rfinput.pipeline.recognizer_set import RecognizerSet
from rfinput.pipeline.validation import validate_profile
from rfinput.progress import track_items
from rfinput.samples import Kind

# Below this score, being ranked first is chance.
MIN_KNOWN_SCORE = 0.05
_COUNTER_EXAMPLE_TYPES = (CounterExample, CounterExamples, Manipulation, Phase)


class _LazyTakes(Sequence[Take]):
    """Runs the front end when a take is first accessed, so that a start from cached models reads none."""

    def __init__(self, factory: PipelineFactory, raw_takes: Sequence[RawTake]) -> None:
        self._factory, self._raw_takes = factory, raw_takes

    @cached_property
    def _takes(self) -> list[Take]:
        return list(map(self._factory.observe_samples, self._raw_takes))

    def __len__(self) -> int:
        return len(self._raw_takes)

    def __getitem__(self, index: Any) -> Any:
        return self._takes[index]


def observe_examples(factory: PipelineFactory) -> dict[str, list[Take]]:
    groups = track_items(factory.load_examples().takes.items(), "reading gestures")
    return {name: list(map(factory.observe_samples, takes)) for name, takes in groups}


def fit_recognizers(
    factory: PipelineFactory,
    takes: Mapping[str, Sequence[Take]] | None = None,
    cache: ModelCache | None = None,
    *,
    scan_cache: dict[int, CounterExamples] | None = None,
) -> RecognizerSet:
    """`takes` defaults to all of the factory's examples. Fits to subsets of the same takes may share a `scan_cache`."""
    if takes is None:
        takes = observe_examples(factory)
    shared: dict[Hashable, object] = {}
    names = track_items(factory.recognizer_types, "fitting recognizers")
    recognizers = {name: factory.create_recognizer(name, takes, shared, cache) for name in names}
    built_ins = [recognizer for name, recognizer in recognizers.items() if name != factory.example_recognizer_name]
    profile = factory.profile
    settings = (list(recognizers), profile.values.get("recognizer"), profile.recognition.sensitivity, factory.is_in_air)
    counter_examples, replaced_gestures = (
        (cache or ModelCache())
        .add_dependencies(*settings)
        .load_or_fit(
            "counter-examples", partial(_test_built_ins, factory, built_ins, takes, scan_cache), _COUNTER_EXAMPLE_TYPES
        )
    )
    return RecognizerSet(factory, recognizers, counter_examples, replaced_gestures)


def _test_built_ins(
    factory: PipelineFactory,
    built_ins: Sequence[Recognizer],
    takes: Mapping[str, Sequence[Take]],
    scan_cache: dict[int, CounterExamples] | None,
) -> tuple[CounterExamples, frozenset[str]]:
    """Return where `built_ins` fire in `takes` but must not, and the enrolled gestures that they do not know."""
    enrolled = {name: takes[name] for name in takes if name in factory.enrolled_gestures}
    extended = {name for name in enrolled if any(_is_known(name, enrolled[name], built_in) for built_in in built_ins)}
    unknown = {name: enrolled[name] for name in enrolled if name not in extended}
    counter_examples = find_counter_examples(built_ins, takes.get(BACKGROUND, ()), unknown, scan_cache)
    return counter_examples, factory.enrolled_gestures - extended


def _is_known(gesture: str, takes: Sequence[Take], recognizer: Recognizer) -> bool:
    """Return whether `recognizer` ranks `gesture` first for at least half of `takes`."""
    if gesture not in recognizer.gestures:
        return False
    best = (ranking.candidates[0] for ranking in map(recognizer.rank, takes) if ranking and ranking.candidates)
    matches = (name for name, score in best if name == gesture and score >= MIN_KNOWN_SCORE)
    required_count = (len(takes) + 1) // 2
    return len(list(islice(matches, required_count))) == required_count


def build_recognizers(
    profile: Profile, kind: Kind, examples: Examples | None = None, *, defers_slow_fits: bool = False
) -> RecognizerSet:
    """Load, fit and validate all that a pipeline needs. Every error in the profile's pipeline settings raises here.

    With `defers_slow_fits`, the caller must run `RecognizerSet.fit_stream_models`, which can take seconds.
    """
    factory = PipelineFactory(profile, kind, examples)
    loaded = factory.load_examples()
    takes = {name: _LazyTakes(factory, raw_takes) for name, raw_takes in loaded.takes.items()}
    recognizers = fit_recognizers(factory, takes, open_model_cache(factory, loaded) if examples is None else None)
    validate_profile(recognizers)
    if not defers_slow_fits:
        recognizers.fit_stream_models()
    return recognizers
