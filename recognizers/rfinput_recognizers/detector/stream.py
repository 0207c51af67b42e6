"""Runs the network over one stream of observations."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rfinput.contracts import RecognizerSetup
from rfinput.observations import Observation
from rfinput.samples import Floats
from rfinput_recognizers.detector.entry_gate import EntryGate
from rfinput_recognizers.detector.features import LAGS, compute_features
from rfinput_recognizers.detector.frames import AGE, CENTRE, COLUMN_COUNT, FRAME_S, SEQUENCE_TIMEOUT_S, FrameResampler
from rfinput_recognizers.detector.network import FrameOutput, Network, average_outputs, load_builtin_layers, load_layers

# Longer than the slowest gesture and its confirmation.
BUFFER_FRAMES = 256
# If a sensor that sees a still hand has lost it for this long, the hand has left, and where it returns is no movement.
ABSENCE_S = 1.0


class StreamConfig(NamedTuple):
    weights: Path | None = None
    size_scale: float = 1.0
    """The hand's travel is multiplied by this, for a user whose movements are small."""
    time_scale: float = 1.0
    """Durations are divided by this, for a user whose movements are slow."""
    timeout_s: float = SEQUENCE_TIMEOUT_S
    gates_entry: bool = False
    """Whether a stroke that a hand makes as it comes into view must be confirmed; see `EntryGate`."""


class NetworkStream:
    def __init__(self, config: StreamConfig) -> None:
        self.config = config
        self._network = Network(load_layers(config.weights) if config.weights else load_builtin_layers())
        self._frames = np.zeros((BUFFER_FRAMES, COLUMN_COUNT))
        self.reset()

    def reset(self) -> None:
        self._resampler = FrameResampler(FRAME_S * self.config.time_scale, self.config.timeout_s)
        self._observation: Observation | None = None
        self._gate: EntryGate | None = None
        self._outputs: Sequence[FrameOutput] = ()

    def update(self, observation: Observation) -> Sequence[FrameOutput]:
        """Several recognizers may pass the same `observation`; it is processed once."""
        if observation is not self._observation:
            self._observation, frames = observation, self._resampler.update(observation)
            self._outputs = () if frames is None else self._process_frames(frames)
        return self._outputs

    def get_trajectory(self, start_t: float, end_t: float) -> tuple[Floats, Floats]:
        """Return the times and the hand's centre, in metres, of the measured frames in the interval."""
        count = self._resampler.frame_count
        indices = np.arange(max(count - BUFFER_FRAMES, 0), count)
        times = self._resampler.get_frame_time(0) + indices * FRAME_S * self.config.time_scale
        frames = self._frames[indices % BUFFER_FRAMES]
        is_selected = (times >= start_t) & (times <= end_t) & (frames[:, AGE] < FRAME_S)
        return times[is_selected], frames[is_selected, CENTRE] / self.config.size_scale

    def _process_frames(self, frames: Floats) -> list[FrameOutput]:
        first_index, time_scale = self._resampler.frame_count - len(frames), self.config.time_scale
        outputs, first_t = [], self._resampler.get_frame_time(0)
        if not first_index:
            self._network.reset()
            self._gate = EntryGate(first_t, time_scale) if self.config.gates_entry else None
        frames[:, CENTRE] *= self.config.size_scale
        indices = np.arange(first_index, first_index + len(frames))
        self._frames[indices % BUFFER_FRAMES] = frames
        features = compute_features(self._frames[np.maximum(indices[:, None] - LAGS, 0) % BUFFER_FRAMES])
        for index, (frame, row) in enumerate(zip(frames, features, strict=True), first_index):
            t = self._resampler.get_frame_time(index)
            probabilities, (since_start_s, since_end_s) = average_outputs(self._network.step(row))
            end_t = max(t - max(since_end_s, 0) * time_scale, first_t)
            start_t = min(max(t - since_start_s * time_scale, first_t), end_t)
            output = FrameOutput(probabilities, start_t, end_t)
            if self._gate and not self._gate.is_open:
                output = self._gate.filter_output(t, output, frame[CENTRE].tolist(), frame[AGE])
            outputs.append(output)
        return outputs


def get_shared_stream(setup: RecognizerSetup, config: StreamConfig) -> NetworkStream:
    """Recognizers of one profile that have the same `config` share one run of the network."""
    if setup.sees_still_hand:
        config = config._replace(timeout_s=ABSENCE_S, gates_entry=setup.is_in_air)
    stream = setup.shared.get(config)
    if not isinstance(stream, NetworkStream):
        stream = setup.shared[config] = NetworkStream(config)
    return stream
