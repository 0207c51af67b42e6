"""Finds why a gesture cannot fire in a mode and an application, in time linear in their number."""

from collections.abc import Hashable, Mapping
from functools import cache

from rfinput.config.sections import DEFAULT_MODE, Mode
from rfinput.contracts import Recognizer
from rfinput.pipeline.recognizer_set import RecognizerSet

Obstacle = tuple[str, str]
"""Why a gesture cannot fire, and the remedy."""
NEEDS_FINGERS = "this sensor does not see separate fingers", "use a sensor that does, or another gesture"


class ObstacleFinder:
    """An obstacle depends only on the recognizers, and on which continuous gestures are mapped.

    So layers that set these alike are equivalent, and only the combinations of their representatives are merged.
    `table` is "gestures" or "continuous".
    """

    def __init__(self, recognizers: RecognizerSet) -> None:
        self._recognizers, self._mapping = recognizers, recognizers.factory.profile.mapping
        layers = self._mapping.layers
        self._modes = {name: layer for (name, app), layer in layers.items() if name != DEFAULT_MODE}
        self._apps = {app: layer for (_, app), layer in layers.items() if app}
        self.mode_representatives = _find_representatives(self._modes, DEFAULT_MODE)
        self._app_representatives = _find_representatives(self._apps, "")
        self._distinct_apps = set(self._app_representatives.values())
        self._find_merged_obstacle = cache(self._compute_merged_obstacle)
        self._find_heirs = cache(self._compute_heirs)

    def find_obstacle(self, mode_name: str, app: str, table: str, name: str) -> Obstacle | None:
        mode_name, app = self.mode_representatives[mode_name], self._app_representatives[app]
        return self._find_merged_obstacle(mode_name, app, table, name)

    def can_fire(self, mode_name: str, app: str, table: str, name: str) -> bool:
        """Return whether the layer's own mapping of `name` fires in any mode and application that inherit it."""
        mode_names, apps = self._find_heirs(table, name)
        if mode_name != DEFAULT_MODE:
            mode_names, apps = {mode_name}, self._distinct_apps
        elif app:
            apps = {app}
        return not all(self.find_obstacle(heir, heir_app, table, name) for heir in mode_names for heir_app in apps)

    def _compute_merged_obstacle(self, mode_name: str, app: str, table: str, name: str) -> Obstacle | None:
        find_obstacle = _find_gesture_obstacle if table == "gestures" else _find_continuous_obstacle
        return find_obstacle(self._recognizers, self._mapping.merge_layers(mode_name, app), name)

    def _compute_heirs(self, table: str, name: str) -> tuple[set[str], set[str]]:
        """Return the representatives of the modes, and of the applications, that do not map `name` themselves."""

        def select_heirs(layers: Mapping[str, Mode], representatives: Mapping[str, str]) -> set[str]:
            return {representatives[key] for key, layer in layers.items() if name not in layer.table.table(table)}

        return (
            {DEFAULT_MODE, *select_heirs(self._modes, self.mode_representatives)},
            {"", *select_heirs(self._apps, self._app_representatives)},
        )


def _find_representatives(layers: Mapping[str, Mode], base_name: str) -> dict[str, str]:
    """Map each layer's name to that of the first equivalent one. One that sets nothing is equivalent to the base."""
    names_by_key: dict[Hashable, str] = {(None, frozenset()): base_name}
    representatives = {base_name: base_name}
    for name, layer in layers.items():
        recognizers = layer.recognizers if "recognizers" in layer.table else None
        continuous = frozenset((key, layer.continuous[key] == "none") for key in layer.table.table("continuous"))
        representatives[name] = names_by_key.setdefault((recognizers, continuous), name)
    return representatives


def _has_enough_contacts(recognizers: RecognizerSet, recognizer: Recognizer) -> bool:
    return recognizer.min_contacts <= recognizers.factory.front_end_type.max_contacts


def _list_providers(recognizers: RecognizerSet, mode: Mode, gesture: str) -> list[Recognizer]:
    active = recognizers.get_active(mode)
    if gesture in recognizers.factory.enrolled_gestures:
        return [active[recognizers.factory.example_recognizer_name]]
    return [item for item in active.values() if gesture in item.gestures and _has_enough_contacts(recognizers, item)]


def find_recognition_obstacle(recognizers: RecognizerSet, mode: Mode, gesture: str) -> Obstacle | None:
    if recognizers.factory.profile.recognition.sensitivity.get(gesture) == 0:
        return "the sensitivity is 0", "raise it under [sensitivity]"
    if _list_providers(recognizers, mode, gesture):
        return None
    names = [name for name, recognizer in recognizers.by_name.items() if gesture in recognizer.gestures]
    if not names:
        return "there are no takes for this sensor and profile", "enroll some with `rfinput enroll`"
    if not set(names) & set(mode.recognizers):
        return f"the recognizer {names[0]!r} is not on there", "add it to `recognizers`"
    if recognizers.factory.front_end_type.gives_contacts:
        return NEEDS_FINGERS
    return "this sensor gives no hand position", "enroll your own examples with `rfinput enroll`"


def _find_gesture_obstacle(recognizers: RecognizerSet, mode: Mode, gesture: str) -> Obstacle | None:
    if obstacle := find_recognition_obstacle(recognizers, mode, gesture):
        return obstacle
    sources = [item.continuous_sources.get(gesture) for item in _list_providers(recognizers, mode, gesture)]
    if all(names and all(mode.continuous.get(name, "none") != "none" for name in names) for names in sources):
        names = " and ".join(sources[0] or ())
        return f"[continuous] already maps the {names}", f'set {names} to "none" there, or remove this mapping'
    return None


def _find_continuous_obstacle(recognizers: RecognizerSet, mode: Mode, name: str) -> Obstacle | None:
    def can_follow(recognizer: Recognizer) -> bool:
        if sources := recognizer.continuous_sources:
            return any(name in names for names in sources.values())
        # A plug-in need not declare what it follows. One that has roles, such as a pointer, acts by itself.
        return recognizer.is_continuous and not recognizer.roles

    providers = [item for key, item in recognizers.by_name.items() if key in mode.recognizers and can_follow(item)]
    if not providers:
        return "no recognizer that is on there follows the fingers", "add one to `recognizers`"
    has_fingers = recognizers.factory.front_end_type.gives_contacts and any(
        _has_enough_contacts(recognizers, provider) for provider in providers
    )
    return None if has_fingers else NEEDS_FINGERS
