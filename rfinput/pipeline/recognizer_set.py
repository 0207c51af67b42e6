"""The fitted recognizers of one profile, and their combined capabilities."""

from collections.abc import Mapping
from dataclasses import dataclass

from rfinput.actions import Role
from rfinput.config.bindings import get_step_roles
from rfinput.config.sections import Mode
from rfinput.contracts import Recognizer
from rfinput.pipeline.counter_examples import CounterExamples
from rfinput.pipeline.factory import PipelineFactory
from rfinput.pipeline.mapping import get_required_roles
from rfinput.progress import track_items


@dataclass(frozen=True)
class RecognizerSet:
    """Recognizers hold stream state, so only one pipeline may use a set at a time."""

    factory: PipelineFactory
    by_name: Mapping[str, Recognizer]
    counter_examples: CounterExamples
    replaced_gestures: frozenset[str]
    """The enrolled gestures that no built-in recognizer may report, since the user makes them in another way."""

    @property
    def has_stream_models(self) -> bool:
        return all(recognizer.has_stream_model for recognizer in self.by_name.values())

    def fit_stream_models(self) -> None:
        """A pipeline may be using the set meanwhile."""
        for recognizer in track_items(self.by_name.values(), "fitting models"):
            if not recognizer.has_stream_model:
                recognizer.fit_stream_model()

    def get_active(self, mode: Mode) -> dict[str, Recognizer]:
        """Two recognizers that merge run under the name of the first."""
        active: dict[str, Recognizer] = {}
        for name in self.factory.list_active_recognizers(mode):
            recognizer = self.by_name[name]
            merged = {key: result for key, earlier in active.items() if (result := earlier.merge(recognizer))}
            active |= merged or {name: recognizer}
        return active

    @property
    def gestures(self) -> set[str]:
        return {name for recognizer in self.by_name.values() for name in recognizer.gestures}

    @property
    def controls(self) -> set[str]:
        return {name for recognizer in self.by_name.values() for name in recognizer.controls}

    @property
    def roles(self) -> frozenset[Role]:
        """The virtual devices that the mappings and the recognizers need."""
        mapping = self.factory.profile.mapping
        mapped = (
            *map(get_required_roles, mapping.layers.values()),
            *map(get_step_roles, mapping.fists.values()),
        )
        return frozenset().union(*mapped, *(recognizer.roles for recognizer in self.by_name.values()))
