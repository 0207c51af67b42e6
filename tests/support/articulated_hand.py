"""Scripted five-finger hands, for tests of grips, taps and pinches."""

from dataclasses import replace

import numpy as np

from rfinput.io.example_store import Examples
from rfinput.samples import Contact, Contacts, Kind
from tests.support.finger_motion import add_noise, ease_minimum_jerk
from training.motions import hand_model


class ArticulatedHand:
    def __init__(self, pose, rate_hz=60):
        state = np.zeros(hand_model.STATE_SIZE)
        state[hand_model.FINGERS], state[hand_model.PITCH] = hand_model.POSES[pose], 0.6
        self._states, self._rate_hz = [state], rate_hz

    @property
    def duration_s(self):
        return len(self._states) / self._rate_hz

    def add_move(self, duration_s, pose=None, **changes):
        """`changes` are named after the columns of a hand state, as in `x=0.1` or `index=0.5`."""
        start, end = self._states[-1], self._states[-1].copy()
        if pose:
            end[hand_model.FINGERS] = hand_model.POSES[pose]
        for name, change in changes.items():
            end[getattr(hand_model, name.upper())] += change
        progress = ease_minimum_jerk(np.linspace(0, 1, round(duration_s * self._rate_hz) + 1)[1:, None])
        self._states.extend(start + progress * (end - start))
        return self

    def add_rest(self, duration_s=1.0):
        return self.add_move(duration_s)

    def create_frames(self):
        anatomy = replace(hand_model.HandAnatomy.create_random(np.random.default_rng(0)), size=1.0)
        frames = [
            Contacts(index / self._rate_hz, tuple(Contact(finger, *tip) for finger, tip in enumerate(tips)))
            for index, tips in enumerate(anatomy.compute_fingertips(np.array(self._states)).tolist())
        ]
        return add_noise(frames, 0.0003)


def create_pose_examples(*poses):
    takes = {
        pose: [ArticulatedHand(pose).add_move(2, pitch=pitch, roll=pitch).create_frames() for pitch in (-0.03, 0, 0.03)]
        for pose in poses
    }
    return Examples(Kind.CONTACTS, takes)
