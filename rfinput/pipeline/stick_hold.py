"""Keeps a manipulation that deflects a joystick running while the hand rests, until the hand returns to neutral.

IDLE --the recognizer ends a manipulation that is mapped to axes--> HELD
HELD --the hand stays in the dead zone for NEUTRAL_S--> IDLE
HELD --the hand is lost, changes its shape, or goes beyond MAX_DEFLECTION--> IDLE
"""

from cmath import phase
from dataclasses import replace
from math import degrees, hypot, sqrt

from rfinput.actions import Phase
from rfinput.config.bindings import Stick
from rfinput.events import Manipulation
from rfinput.held_pose import HeldPose
from rfinput.observations import Observation
from rfinput.pipeline.mapping import DEAD_ZONE, normalize_manipulation

# Longer than a hand takes to cross the dead zone, so a joystick can go from one side to the other.
NEUTRAL_S = 0.3
# In units of the full scale: 25 cm by default. A hand that is further away has been put down, and is not steering.
MAX_DEFLECTION = 2.5
SMOOTHING_TIME_CONSTANT_S = 0.03


class StickHold:
    def __init__(self, stick: Stick, step: Manipulation, observation: Observation) -> None:
        """`step` is the recognizer's END step, and `observation` the one that caused it."""
        self._stick = stick
        self._step = self._smoothed = step
        self._observation = observation
        self._last_deflected_t = step.t
        # A pinch changes the shape of the hand by definition.
        self._pose = None if step.name == "pinch" else HeldPose(step.name, observation)

    @classmethod
    def create_if_deflected(cls, stick: Stick, step: Manipulation, observation: Observation) -> StickHold | None:
        # With more contacts than fingers, a grip was followed, and it ends only when the user lets go.
        is_holding = stick.holds_at_rest and observation.fresh and len(observation.contacts) == step.fingers
        is_deflected = DEAD_ZONE < _compute_deflection(stick, step) <= MAX_DEFLECTION
        return cls(stick, step, observation) if is_holding and is_deflected else None

    def update(self, observation: Observation) -> Manipulation:
        """Return the next step of the manipulation. The hold is over when its phase is END."""
        t, previous = observation.t, self._observation
        has_same_fingers = [contact.id for contact in observation.contacts] == [
            contact.id for contact in previous.contacts
        ]
        if not has_same_fingers or (self._pose and self._pose.has_ended(observation)):
            return replace(self._smoothed, t=t, phase=Phase.END)
        self._step, self._observation = _advance_step(self._step, previous, observation), observation
        self._smoothed = _smooth_step(self._smoothed, self._step)
        deflection = _compute_deflection(self._stick, self._smoothed)
        if deflection > DEAD_ZONE:
            self._last_deflected_t = t
        has_ended = deflection > MAX_DEFLECTION or t - self._last_deflected_t > NEUTRAL_S
        return replace(self._smoothed, phase=Phase.END if has_ended else Phase.UPDATE)


def _compute_deflection(stick: Stick, step: Manipulation) -> float:
    return max(map(abs, normalize_manipulation(step, abs(stick.full_scale))))


def _advance_step(step: Manipulation, previous: Observation, current: Observation) -> Manipulation:
    """Add the change from `previous` to `current`, which have the same contacts, to the step's own quantity."""
    (old_centre, old_offsets), (centre, offsets) = _split_contacts(previous), _split_contacts(current)
    if step.name == "swipe":
        travel = centre - old_centre
        return replace(step, t=current.t, right_m=step.right_m + travel.real, up_m=step.up_m + travel.imag)
    if step.name == "pinch":
        return replace(step, t=current.t, scale=step.scale * _compute_radius_m(current) / _compute_radius_m(previous))
    rotation = sum(old.conjugate() * new for old, new in zip(old_offsets, offsets, strict=True))
    return replace(step, t=current.t, rotation_deg=step.rotation_deg + degrees(phase(rotation)))


def _smooth_step(smoothed: Manipulation, step: Manipulation) -> Manipulation:
    elapsed_s = step.t - smoothed.t
    weight = elapsed_s / (elapsed_s + SMOOTHING_TIME_CONSTANT_S)
    return replace(
        step,
        scale=smoothed.scale + weight * (step.scale - smoothed.scale),
        rotation_deg=smoothed.rotation_deg + weight * (step.rotation_deg - smoothed.rotation_deg),
        right_m=smoothed.right_m + weight * (step.right_m - smoothed.right_m),
        up_m=smoothed.up_m + weight * (step.up_m - smoothed.up_m),
    )


def _split_contacts(observation: Observation) -> tuple[complex, list[complex]]:
    """Return the centre of the contacts and their offsets from it, in the x, y plane."""
    points = [complex(contact.x, contact.y) for contact in observation.contacts]
    centre = sum(points) / len(points)
    return centre, [point - centre for point in points]


def _compute_radius_m(observation: Observation) -> float:
    x, y, z = observation.centre or (0.0, 0.0, 0.0)
    squares = [hypot(contact.x - x, contact.y - y, contact.z - z) ** 2 for contact in observation.contacts]
    # The floor keeps the scale positive when the contacts coincide.
    return max(sqrt(sum(squares) / len(squares)), 1e-3)
