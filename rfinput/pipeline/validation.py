"""Checks the parts of a profile that depend on its plug-ins. It opens no device."""

import logging

from rfinput.config.bindings import Control
from rfinput.errors import suggest
from rfinput.pipeline.factory import PipelineFactory
from rfinput.pipeline.recognizer_set import RecognizerSet
from rfinput.settings import Settings

log = logging.getLogger(__name__)


def validate_profile(recognizers: RecognizerSet) -> None:
    """Raise ProfileError for an invalid front end setting, or a gesture or control that no recognizer provides."""
    recognizers.factory.create_front_end()
    profile, gestures, controls = recognizers.factory.profile, recognizers.gestures, recognizers.controls
    gestures |= profile.sharing.other_gestures
    table = Settings(profile.values, profile.path)
    for name in profile.recognition.sensitivity:
        table.table("sensitivity").one_of(name, name, gestures)
    if wake := profile.recognition.engagement.wake:
        table.table("engagement").one_of("wake", wake, gestures)
    for mode in profile.mapping.layers.values():
        bindings = mode.table.table("gestures")
        for name, binding in mode.gestures.items():
            if name not in gestures:
                bindings.fail(name, f"this gesture is neither built in nor enrolled; {suggest(name, gestures)}")
            for step in binding:
                if isinstance(step, Control):
                    bindings.one_of(f"{name}.control", step.name, controls)


def warn_if_no_recognizers(factory: PipelineFactory) -> None:
    if not factory.has_active_recognizers:
        log.warning("the profile %r knows no gestures in %s; see `rfinput enroll`", factory.profile.name, factory.kind)
