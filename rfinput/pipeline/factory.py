"""Loads the plug-in classes that a profile needs for one sample kind, and creates instances of them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

from rfinput import plugins
from rfinput.config.profile import Profile
from rfinput.config.sections import Mode
from rfinput.contracts import FrontEnd, ModelCache, Recognizer, RecognizerSetup, Take
from rfinput.errors import ProfileError, RfinputError
from rfinput.io.example_store import BACKGROUND, Examples, ExampleStore
from rfinput.io.sources import load_backend_type
from rfinput.samples import Kind, Sample
from rfinput.ticks import insert_ticks


def get_example_recognizer_name() -> str:
    """Return the recognizer that learns arbitrary gestures from examples. It is active without being listed."""
    return plugins.recognizers.get_default_name("examples")


class PipelineFactory:
    def __init__(self, profile: Profile, kind: Kind, examples: Examples | None = None) -> None:
        """`examples` defaults to those stored with `profile`."""
        profile = profile.select_kind(kind)
        self.profile, self.kind, self._examples = profile, kind, examples
        examples = self.load_examples()
        for expected in (profile.sensor.kind, examples.kind):
            if expected not in (None, kind):
                raise ProfileError(f"the profile {profile.name!r} is for {expected}, but these samples are {kind}")
        self.front_end_name, self.front_end_type = _load_front_end(profile, kind)
        self.example_recognizer_name = get_example_recognizer_name()
        names = [name for name in profile.mapping.recognizer_names if name != self.example_recognizer_name]
        types = {name: plugins.recognizers.load(name) for name in names}
        adaptive_types = [recognizer for recognizer in types.values() if recognizer.adapts]
        adapted_gestures = {name for recognizer in adaptive_types for name in recognizer.gestures}
        self.enrolled_gestures = frozenset(examples.takes.keys() - adapted_gestures - {BACKGROUND})
        """The gestures that are recognised from the user's examples alone, in every mode."""
        self.pose_gestures = frozenset(
            name for recognizer in adaptive_types if not recognizer.needs_contacts for name in recognizer.gestures
        )
        """The gestures that need no movement."""
        if self.enrolled_gestures:
            types = {self.example_recognizer_name: plugins.recognizers.load(self.example_recognizer_name)} | types
        self.recognizer_types = types
        """In order of precedence: the user's examples first."""
        self._needs_features = any(recognizer.needs_features for recognizer in types.values())

    def load_examples(self) -> Examples:
        """Stored examples are listed on each call, because another process may have deleted some."""
        return self._examples or ExampleStore(self.profile.examples_directory).load_examples()

    def list_active_recognizers(self, mode: Mode) -> list[str]:
        """Return the recognizers that `mode` enables and the front end can feed, in order of precedence."""
        return [
            name
            for name, recognizer in self.recognizer_types.items()
            if (name == self.example_recognizer_name or name in mode.recognizers)
            and (self.front_end_type.gives_contacts or not recognizer.needs_contacts)
        ]

    @property
    def has_active_recognizers(self) -> bool:
        return any(map(self.list_active_recognizers, self.profile.mapping.layers.values()))

    @property
    def is_in_air(self) -> bool:
        # Only a backend that the profile names is imported, so that a replay does not wait for a device library.
        settings = self.profile.sensor.settings
        return "backend" not in settings or load_backend_type(settings).is_in_air

    def create_front_end(self, *, with_features: bool = False) -> FrontEnd:
        settings = self.profile.sensor.front_end_settings.delegate_table(self.front_end_name)
        front_end = self.front_end_type(settings, with_features=with_features or self._needs_features)
        settings.check_all_read()
        return front_end

    def create_recognizer(
        self,
        name: str,
        takes: Mapping[str, Sequence[Take]],
        shared: dict[Hashable, object],
        cache: ModelCache | None = None,
    ) -> Recognizer:
        """Fit the recognizer to its own gestures in `takes`, and to the background."""
        recognizer_type, config = self.recognizer_types[name], self.profile.recognition
        gestures = self.enrolled_gestures if name == self.example_recognizer_name else recognizer_type.gestures
        examples = {gesture: group for gesture, group in takes.items() if gesture in gestures and group}
        settings = config.recognizer_settings.delegate_table(name)
        background, sees_still_hand = takes.get(BACKGROUND, ()), self.front_end_type.sees_still_hand
        setup = RecognizerSetup(
            settings,
            examples,
            background,
            config.sensitivity,
            self.is_in_air,
            sees_still_hand,
            shared,
            self.front_end_type.can_split_finger,
            (cache or ModelCache()).add_dependencies(name, list(examples)),
        )
        try:
            recognizer = recognizer_type(setup)
        # Model libraries raise many types for a damaged file, and their messages suggest unsafe ways to load it.
        except Exception as error:
            cause = error.__cause__ or error
            if "weights" in settings and not isinstance(cause, RfinputError):
                reason = cause.strerror if isinstance(cause, OSError) else None
                settings.fail("weights", f"{settings.path('weights')}: {reason or f'this is not a model for {name!r}'}")
            raise
        settings.check_all_read()
        return recognizer

    def observe_samples(self, samples: Iterable[Sample], *, with_features: bool = False) -> Take:
        """Run `samples` through a new front end."""
        observe = self.create_front_end(with_features=with_features).observe
        return [observation for sample in insert_ticks(samples) if (observation := observe(sample))]


def _load_front_end(profile: Profile, kind: Kind) -> tuple[str, type[FrontEnd]]:
    settings, registry = profile.sensor.settings, plugins.front_ends
    name = settings.choice("front_end", registry.get_default_name(kind.name.lower()), registry.list_names())
    front_end_type = registry.load(name)
    if front_end_type.kind is not kind:
        settings.fail("front_end", f"it reads {front_end_type.kind}, but these samples are {kind}")
    return name, front_end_type
