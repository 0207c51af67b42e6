"""Runs a variant of the profile whose actions go only to the page, for mapping previews and practice tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

from rfinput.config.store import apply_overrides
from rfinput.config.variants import ALWAYS_AWAKE, copy_effective_values, create_profile_variant, parse_variant
from rfinput.io.example_store import Examples
from rfinput.pipeline.factory import PipelineFactory
from rfinput.pipeline.pipeline import Pipeline
from rfinput.pipeline.recognizer_set import RecognizerSet
from rfinput.pipeline.training import build_recognizers
from rfinput.samples import Sample
from rfinput.studio.activity import Activity
from rfinput.studio.event_log import EventLog

GESTURES_TASK = "gestures"
RECOGNIZER_BY_TASK = {"point": "pointer", "pinch": "touch", "rotate": "touch", "digits": "digits", "letters": "letters"}
_NO_MAPPING_OVERRIDES: dict[str, object] = {"gestures": {}, "continuous": {}, "modes": {}, "apps": {}, **ALWAYS_AWAKE}


class PreviewActivity(Activity):
    pipeline: Pipeline

    def __init__(self, recognizers: RecognizerSet, event_log: EventLog) -> None:
        self.pipeline = Pipeline(recognizers)
        self._event_log = event_log

    def process_samples(self, samples: list[Sample]) -> None:
        for sample in samples:
            events = self.pipeline.process_sample(sample)
            self._event_log.record_events(self.pipeline, events, is_sent=False)

    def get_state(self) -> dict[str, object]:
        return {"kind": "preview"}


def build_preview_recognizers(
    factory: PipelineFactory, layer: Sequence[str], draft: Mapping[str, Mapping[str, object]]
) -> RecognizerSet:
    """Build recognizers for the mode or application rule `layer`, with `draft` applied and no wake gesture."""
    values = apply_overrides(copy_effective_values(factory.profile), ALWAYS_AWAKE)
    layer_table = reduce(lambda table, key: table.setdefault(key, {}), layer, values)
    for key, mappings in draft.items():
        layer_table.setdefault(key, {}).update(mappings)
    profile = parse_variant(factory.profile, values)
    mapping = profile.mapping
    if layer and layer[0] == "modes":
        mapping = replace(mapping, initial_mode=layer[1])
    elif layer:
        mapping = replace(mapping, initial_application_rule=layer[1])
    return build_recognizers(replace(profile, mapping=mapping), factory.kind)


def _build_unmapped_recognizers(factory: PipelineFactory) -> RecognizerSet:
    """No gesture has an action, so none can switch to a mode in which the next prompted one is not recognised."""
    profile = create_profile_variant(factory.profile, ALWAYS_AWAKE)
    layers = {key: replace(mode, gestures={}) for key, mode in profile.mapping.layers.items()}
    return build_recognizers(replace(profile, mapping=replace(profile.mapping, layers=layers)), factory.kind)


def build_practice_recognizers(factory: PipelineFactory, task: str, click_method: str) -> RecognizerSet:
    """Enable only the recognizer of `task`, so that no other recognizer can accept the movement."""
    if task == GESTURES_TASK:
        return _build_unmapped_recognizers(factory)
    recognizer_name = RECOGNIZER_BY_TASK[task]
    click_override = {"recognizer.pointer.click": click_method} if click_method else {}
    settings = _NO_MAPPING_OVERRIDES | {"recognizers": [recognizer_name]} | click_override
    profile = create_profile_variant(factory.profile, settings)
    task_gestures = (
        PipelineFactory(profile, factory.kind, Examples()).create_recognizer(recognizer_name, {}, {}).gestures
    )
    sensitivity = {name: value for name, value in profile.recognition.sensitivity.items() if name in task_gestures}
    takes = {name: takes for name, takes in factory.load_examples().takes.items() if name in task_gestures}
    recognition = replace(profile.recognition, sensitivity=sensitivity)
    return build_recognizers(replace(profile, recognition=recognition), factory.kind, Examples(factory.kind, takes))
