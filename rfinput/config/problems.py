"""Finds the parts of a valid profile that can have no effect, for `profile check`, `map`, `doctor` and the studio."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from rfinput import plugins
from rfinput.actions import Action, Command, Request
from rfinput.config.bindings import Binding, Control, SwitchMode, SwitchProfile
from rfinput.config.obstacles import NEEDS_FINGERS, Obstacle, ObstacleFinder, find_recognition_obstacle
from rfinput.config.profile import Profile
from rfinput.config.sections import DEFAULT_MODE, MappingConfig
from rfinput.config.store import find_profile_path
from rfinput.errors import PluginError, ProfileError
from rfinput.pipeline.mapping import list_actions
from rfinput.pipeline.recognizer_set import RecognizerSet
from rfinput.runtime.command_launcher import format_command, is_allowed

_Edge = tuple[Hashable, Hashable]


@dataclass(frozen=True)
class Problem:
    message: str
    remedy: str
    gestures: tuple[str, ...] = ()
    """The gestures whose mappings it concerns."""
    is_warning: bool = True
    """False for a note: a general profile may hold continuous mappings that only some sensors can use."""


def find_problems(recognizers: RecognizerSet) -> list[Problem]:
    profile = recognizers.factory.profile
    finder = ObstacleFinder(recognizers)
    return [
        *_check_wake_gesture(recognizers),
        *_check_mapped_gestures(profile.mapping, finder),
        *_check_modes(profile.mapping, finder),
        *_check_outputs(profile),
        *_check_targets(recognizers),
    ]


def _check_wake_gesture(recognizers: RecognizerSet) -> Iterator[Problem]:
    profile = recognizers.factory.profile
    wake = profile.recognition.engagement.wake
    if wake and (obstacle := find_recognition_obstacle(recognizers, profile.mapping.default_mode, wake)):
        yield Problem(f"the wake gesture {wake} can never fire: {obstacle[0]}", obstacle[1], (wake,))


def _check_mapped_gestures(mapping: MappingConfig, finder: ObstacleFinder) -> Iterator[Problem]:
    """A mapping is reported only if it fires in none of the modes and applications that inherit it."""
    gestures_by_cause: dict[tuple[str, str, Obstacle], list[str]] = defaultdict(list)
    for (mode_name, app), mode in mapping.layers.items():
        layer = f" in the mode {mode_name!r}" if mode_name != DEFAULT_MODE else f" in {app!r}" if app else ""
        for table in ("gestures", "continuous"):
            for name in mode.table.table(table):
                obstacle = finder.find_obstacle(mode_name, app, table, name)
                is_mapped = getattr(mode, table)[name] not in ((), "none")
                if obstacle and is_mapped and not finder.can_fire(mode_name, app, table, name):
                    gestures_by_cause[table, layer, obstacle].append(name)
    for (table, layer, obstacle), names in gestures_by_cause.items():
        subject = f"{'the continuous ' * (table == 'continuous')}{', '.join(names)}{layer}"
        is_warning = table == "gestures" or obstacle != NEEDS_FINGERS
        yield Problem(f"{subject} can never fire: {obstacle[0]}", obstacle[1], tuple(names), is_warning)


def _check_modes(mapping: MappingConfig, finder: ObstacleFinder) -> Iterator[Problem]:
    edges = list(_iterate_mode_switches(mapping, finder))
    entered = _find_reachable(edges)
    with_exit = _find_reachable((target, source) for source, target in edges)
    for name in mapping.modes:
        if name not in entered:
            yield Problem(f"no gesture switches to the mode {name!r}", f"""map one to '{{ mode = "{name}" }}'""")
        elif name not in with_exit:
            remedy = """set its timeout_s, or map a gesture that it recognises to '{ mode = "default" }'"""
            yield Problem(f"the mode {name!r} has no exit", remedy)


def _iterate_mode_switches(mapping: MappingConfig, finder: ObstacleFinder) -> Iterator[_Edge]:
    """An inherited gesture is a node of its own, or there would be an edge for each mode and each application."""
    bases = {app: layer for (name, app), layer in mapping.layers.items() if name == DEFAULT_MODE}
    base_gestures = {gesture for layer in bases.values() for gesture in layer.gestures}
    inherited_targets: dict[tuple[str, str], set[str]] = {}
    for name, mode in mapping.modes.items():
        own_gestures = set() if name == DEFAULT_MODE else set(mode.table.table("gestures"))
        if mode.timeout_s:
            yield name, DEFAULT_MODE
        for gesture in own_gestures:
            if finder.can_fire(name, "", "gestures", gesture):
                targets = _list_target_modes(mode.gestures[gesture])
                yield from ((name, DEFAULT_MODE if target == name else target) for target in targets)
        for gesture in base_gestures - own_gestures:
            node = finder.mode_representatives[name], gesture
            if node not in inherited_targets:
                inherited_targets[node] = {
                    target
                    for app, layer in bases.items()
                    for target in _list_target_modes(layer.gestures.get(gesture, ()))
                    if not finder.find_obstacle(name, app, "gestures", gesture)
                }
                yield from ((node, target) for target in inherited_targets[node])
            yield name, node
            # A switch to the current mode returns to the default one.
            if name in inherited_targets[node]:
                yield name, DEFAULT_MODE


def _list_target_modes(binding: Binding) -> list[str]:
    """A switch of profile ends the mode too."""
    switches = (step for step in binding if isinstance(step, SwitchMode | SwitchProfile))
    return [step.mode if isinstance(step, SwitchMode) else DEFAULT_MODE for step in switches]


def _find_reachable(edges: Iterable[_Edge]) -> set[Hashable]:
    """Return the nodes that can be reached from the default mode."""
    successors: dict[Hashable, set[Hashable]] = defaultdict(set)
    for source, target in edges:
        successors[source].add(target)
    reached: set[Hashable] = {DEFAULT_MODE}
    frontier = list(reached)
    while frontier:
        new_nodes = successors[frontier.pop()] - reached
        reached |= new_nodes
        frontier += new_nodes
    return reached


def _check_outputs(profile: Profile) -> Iterator[Problem]:
    try:
        outputs = [plugins.outputs.load(name) for name in profile.output.names]
    except PluginError as error:
        yield Problem(str(error), "reinstall it, or change `outputs`")
        return

    def can_send(action: Action) -> bool:
        if isinstance(action, Command):
            return any(output.reaches_desktop for output in outputs)
        return isinstance(action, Request) or any(output.can_send(action) for output in outputs)

    names = {
        name: None
        for mode in profile.mapping.layers.values()
        for name, binding in (*mode.gestures.items(), *mode.continuous.items())
        if not all(map(can_send, list_actions(binding)))
    }
    fists = profile.mapping.fists.items()
    names |= {f"{side}_fist": None for side, hold in fists if not all(map(can_send, list_actions((hold,))))}
    if names:
        message = f"no output ({', '.join(profile.output.names) or 'none'}) can send the action of {', '.join(names)}"
        yield Problem(message, "change the action, or add an output that can to `outputs`", tuple(names))


def _check_targets(recognizers: RecognizerSet) -> Iterator[Problem]:
    """Check the commands, profiles and controls that actions name."""
    profile, problems = recognizers.factory.profile, {}
    for arguments in profile.mapping.commands:
        if not is_allowed(profile, arguments):
            remedy = f"it will not run until: rfinput profile allow {profile.path}"
            yield Problem(f"not allowed to run yet: {format_command(arguments)}", remedy)
    controls = {
        name
        for mode in profile.mapping.layers.values()
        for recognizer in recognizers.get_active(mode).values()
        for name in recognizer.controls
    }
    for mode in profile.mapping.layers.values():
        for gesture, step in ((gesture, step) for gesture, binding in mode.gestures.items() for step in binding):
            if isinstance(step, SwitchProfile) and not _does_profile_exist(step.profile):
                problems[f"{gesture} switches to the profile {step.profile!r}, which does not exist"] = gesture
            elif isinstance(step, Control) and step.name not in controls:
                problems[f"{gesture} sends the control {step.name!r}, which nothing takes on this sensor"] = gesture
    yield from (Problem(message, "change that mapping", (gesture,)) for message, gesture in problems.items())


def _does_profile_exist(name: str) -> bool:
    try:
        return find_profile_path(name) is not None
    except ProfileError:
        return False
