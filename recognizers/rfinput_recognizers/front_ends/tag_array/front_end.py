"""The front end for a tag array: each read updates an image, from which a recurrent model tracks the fingertips."""

from cmath import sqrt
from collections import deque
from collections.abc import Sequence
from functools import cache
from math import inf

import numpy as np

from rfinput.contracts import Calibration, FrontEnd
from rfinput.observations import Channel, Features, Observation, Stage
from rfinput.samples import Contact, Floats, Kind, Sample, TagRead
from rfinput.settings import Settings
from rfinput_recognizers.channels.tag_array import (
    GESTURE_CHANNELS,
    GESTURE_PROBABILITIES,
    HAND_CHANNELS,
    HAND_MODEL_FILE,
    Hand,
    compute_tag_positions,
)
from rfinput_recognizers.dsp.smoothing import compute_smoothing_factor
from rfinput_recognizers.front_ends.contact_features import ContactFeatures
from rfinput_recognizers.front_ends.tag_array.calibration import calibrate_array
from rfinput_recognizers.front_ends.tag_array.image import FRAME_S, Frame, TagImage
from rfinput_recognizers.front_ends.tag_array.layout import Layout
from rfinput_recognizers.front_ends.tag_array.pair_evidence import PairEvidence
from rfinput_recognizers.front_ends.tag_array.patch import WINDOW_FRAME_COUNT, PatchExtractor
from rfinput_recognizers.front_ends.tag_array.sheet import render_sheet_svg
from rfinput_recognizers.inference import MODELS_DIRECTORY, RecurrentModel
from rfinput_recognizers.tag_cleaning.baseline import Baseline

# Hysteresis on the model's presence probability.
PRESENCE_ON_THRESHOLD, PRESENCE_OFF_THRESHOLD = 0.8, 0.25
# Readers pause for up to a quarter of a second.
READ_TIMEOUT_S = 0.4
# Hysteresis on the radius for two contacts, in tag pitches. Fingertips are resolved from about one pitch apart.
PAIR_ON_RADIUS, PAIR_OFF_RADIUS = 0.5, 0.3
# The same for the elongation. The model gives a near palm some radius, but hardly an axis.
PAIR_ON_ELONGATION, PAIR_OFF_ELONGATION = 0.45, 0.25
# Hysteresis on `PairEvidence`, which is averaged over `PAIR_SMOOTHING_S`. One finger and a palm seldom reach the first.
PAIR_ON_GAIN, PAIR_OFF_GAIN, PAIR_SMOOTHING_S = 0.04, 0.02, 0.25
# The model gives a shorter elongation when it is unsure of the axis. From this length, in pitches, no image test is
# needed.
CONFIDENT_ELONGATION = 0.7
# The model is skipped when the image contrast has been below this for `IDLE_TIMEOUT_S`. Noise seldom exceeds it.
ACTIVITY_THRESHOLD, IDLE_TIMEOUT_S = 0.08, 0.6
# A detection that stays within `REST_RADIUS_M` for `MAX_REST_S` is an object or a stale calibration, and is absorbed
# into the baseline.
REST_RADIUS_M, MAX_REST_S = 0.02, 15.0


@cache
def _load_hand_model() -> RecurrentModel:
    return RecurrentModel(MODELS_DIRECTORY / HAND_MODEL_FILE)


@cache
def _get_channels(contact_channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
    return HAND_CHANNELS + GESTURE_CHANNELS + contact_channels


class TagArrayFrontEnd(FrontEnd):
    """Its features begin with the values of `Hand`, then `GESTURE_CHANNELS`."""

    kind = Kind.TAG_READS
    gives_contacts = True
    can_split_finger = True

    def __init__(self, settings: Settings, *, with_features: bool) -> None:
        self._settings = settings
        self._layout = layout = Layout.from_settings(settings)
        self._max_contacts = settings.integer("contacts", 2, 1, 2)
        baseline = Baseline.from_settings(settings.table("scene"))
        is_calibrated = layout.is_complete and set(layout.epcs) <= {epc for epc, _ in baseline.curves}
        self._image = TagImage(layout, baseline) if is_calibrated else None
        self._tag_positions = compute_tag_positions(layout.rows, layout.columns)
        self._patch_extractor = PatchExtractor(layout.rows, layout.columns)
        self._features = ContactFeatures() if with_features else None
        self._empty_frame = np.zeros((5, layout.rows, layout.columns), np.float32)
        self._model = _load_hand_model()
        self._reset_model()
        self._frame_t = self._last_observation_t = self._last_activity_t = -inf
        self._contacts: tuple[Contact, ...] = ()
        self._thumb_m = 0j
        self._pair_evidence, self._pair_gain = PairEvidence(self._tag_positions), 0.0
        self._rest_anchor = (-inf, 0j)
        """The time since which the hand has been within `REST_RADIUS_M` of a position, and that position."""

    def observe(self, sample: Sample) -> Observation | None:
        t = sample.t
        if isinstance(sample, TagRead):
            if self._image is None:
                self._settings.fail("tags", "this sheet is not calibrated yet; run `rfinput calibrate`")
            if self._image.add_read(sample):
                self._last_observation_t = t
                return self._observe_frame(t, self._image)
            # Time must also advance while only unrelated tags are read.
            if t - self._last_observation_t < 2 * FRAME_S:
                return None
        self._last_observation_t = t
        if t - self._frame_t > READ_TIMEOUT_S:
            self._contacts = ()
            self._reset_model()
        return Observation(t, self._contacts, fresh=False)

    def calibration(self) -> Calibration:
        return calibrate_array(self._layout)

    def sheet(self) -> str:
        return render_sheet_svg(self._settings)

    def stages(self) -> Sequence[Stage]:
        if self._image is None or self._frame_t == -inf:
            return ()
        right, top = self._layout.half_size_m
        extent, axes = (-right, right, -top, top), ("right (m)", "up (m)")
        frame = self._image.create_frame(self._frame_t)
        newest = (frame[0] + 1j * frame[1])[::-1].astype(np.complex128)
        return (
            Stage("phase relative to the baseline", "curves", newest.imag.ravel(), ("", "rad")),
            Stage("reflection", "map", np.abs(newest), axes, extent),
            Stage("reflection minus its mean", "map", np.abs(newest - newest.mean()), axes, extent),
            Stage(
                "fingertips",
                "points",
                np.array([contact[1:3] for contact in self._contacts]).reshape(-1, 2),
                axes,
                extent,
            ),
        )

    def _observe_frame(self, t: float, image: TagImage) -> Observation:
        self._frame_t, values = t, self._run_model(t, image)
        hand = None if values is None else Hand(*values[: GESTURE_PROBABILITIES.start].tolist())
        if hand is None or hand.presence < (PRESENCE_OFF_THRESHOLD if self._contacts else PRESENCE_ON_THRESHOLD):
            self._contacts = ()
            return Observation(t)
        centroid_m = complex(hand.x, hand.y)
        if not self._contacts or abs(centroid_m - self._rest_anchor[1]) > REST_RADIUS_M:
            self._rest_anchor = (t, centroid_m)
        if t - self._rest_anchor[0] < MAX_REST_S:
            image.last_hand_t = t
        self._contacts = self._create_contacts(hand, self._frames[-1])
        if self._features is None or values is None:
            return Observation(t, self._contacts)
        contact_features = self._features.extract_features(t, self._contacts)
        features = Features(
            _get_channels(contact_features.channels),
            np.concatenate([values, contact_features.values]),
            contact_features.movement,
        )
        return Observation(t, self._contacts, features=features)

    def _reset_model(self) -> None:
        self._state = self._model.initial_state
        self._frames = deque([self._empty_frame] * WINDOW_FRAME_COUNT, WINDOW_FRAME_COUNT)

    def _run_model(self, t: float, image: TagImage) -> Floats | None:
        """Return the values of `HAND_CHANNELS` and `GESTURE_CHANNELS`, or None while the image is idle."""
        if self._contacts or image.compute_contrast() > ACTIVITY_THRESHOLD:
            self._last_activity_t = t
        if t - self._last_activity_t > IDLE_TIMEOUT_S:
            self._reset_model()
            return None
        self._frames.append(image.create_frame(t))
        patch, centre = self._patch_extractor.extract_patches(np.array(self._frames))
        values, self._state = self._model.run_step(self._state, patch=patch, centre=centre)
        values[: Hand._fields.index("presence")] *= self._layout.pitch_m
        return values

    def _create_contacts(self, hand: Hand, frame: Frame) -> tuple[Contact, ...]:
        """Report any number of spread fingers as two contacts, at the ends of their principal axis."""
        was_pair, pitch_m = len(self._contacts) == 2, self._layout.pitch_m
        single_contact = (Contact(0, hand.x, hand.y, hand.z),)
        if hand.radius < pitch_m * (PAIR_OFF_RADIUS if was_pair else PAIR_ON_RADIUS) or self._max_contacts == 1:
            self._pair_gain = 0.0
            return single_contact
        elongation_m = complex(hand.elongation_across, hand.elongation_diagonal)
        axis = sqrt(elongation_m) or 1
        thumb_m = hand.radius * axis / abs(axis)
        gain = self._pair_evidence.measure_gain(frame, complex(hand.x, hand.y) / pitch_m, thumb_m / pitch_m)
        previous_gain = self._pair_gain if self._contacts else 0.0
        self._pair_gain = previous_gain + compute_smoothing_factor(FRAME_S, PAIR_SMOOTHING_S) * (gain - previous_gain)
        is_confident = abs(elongation_m) > CONFIDENT_ELONGATION * pitch_m
        has_axis = abs(elongation_m) > pitch_m * (PAIR_OFF_ELONGATION if was_pair else PAIR_ON_ELONGATION)
        if not (is_confident or (has_axis and self._pair_gain >= (PAIR_OFF_GAIN if was_pair else PAIR_ON_GAIN))):
            return single_contact
        # The axis has a sign ambiguity, so each contact keeps the end nearer to its previous position.
        self._thumb_m = thumb_m = thumb_m if (thumb_m * self._thumb_m.conjugate()).real >= 0 else -thumb_m
        return (
            Contact(0, hand.x + thumb_m.real, hand.y + thumb_m.imag, hand.z),
            Contact(1, hand.x - thumb_m.real, hand.y - thumb_m.imag, hand.z),
        )
