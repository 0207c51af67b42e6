"""The tag array's model: an encoder of patches, then a recurrent tracker of the hand and its gestures."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from rfinput_recognizers.channels.tag_array import GESTURES, Hand
from rfinput_recognizers.front_ends.tag_array.patch import CONTEXT_SIZE, SIGNAL_SIZE
from training.tag_array.sessions import MOTION_LAGS

FILTER_COUNT, ENCODER_WIDTH, FEATURE_SIZE = 128, 160, 80
TRACKER_STATE_SIZE, HISTORY_LENGTH = 96, 6
HAND_VALUE_COUNT, CLASS_COUNT = len(Hand._fields), len(GESTURES) + 1
STATE_SIZE = TRACKER_STATE_SIZE + HISTORY_LENGTH * HAND_VALUE_COUNT


class PatchEncoder(nn.Module):
    """Estimates the `Hand` values from one patch, with lengths in tag pitches and the presence as a logit."""

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Linear(SIGNAL_SIZE, FILTER_COUNT, bias=False)
        self.input_layer = nn.Linear(2 * FILTER_COUNT + CONTEXT_SIZE, ENCODER_WIDTH)
        self.layers = nn.ModuleList(nn.Linear(ENCODER_WIDTH, ENCODER_WIDTH) for _ in range(3))
        self.projections = nn.ModuleList(nn.Linear(ENCODER_WIDTH // 2, ENCODER_WIDTH) for _ in self.layers)
        self.feature_head = nn.Linear(ENCODER_WIDTH, FEATURE_SIZE)
        self.value_head = nn.Linear(FEATURE_SIZE, HAND_VALUE_COUNT + CLASS_COUNT + 4 * len(MOTION_LAGS))

    def forward(self, patches: Tensor, centres: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the hand values, the features, and the class logits and the motion, which only training uses."""
        real, imaginary, context = patches.split([SIGNAL_SIZE, SIGNAL_SIZE, CONTEXT_SIZE], -1)
        real, imaginary = self.filters(real), self.filters(imaginary)
        # The magnitude of a real filter's output depends on neither the phase of the reflection nor the phase sign.
        magnitude = (real * real + imaginary * imaginary + 0.01).sqrt()
        activations = self.input_layer(torch.cat([magnitude, real, context], -1))
        for layer, projection in zip(self.layers, self.projections, strict=True):
            gate, value = layer(functional.layer_norm(activations, [ENCODER_WIDTH])).split(ENCODER_WIDTH // 2, -1)
            activations = activations + projection(functional.silu(gate) * value)
        features = functional.silu(self.feature_head(functional.layer_norm(activations, [ENCODER_WIDTH])))
        sizes = [2, HAND_VALUE_COUNT - 2, CLASS_COUNT, 4 * len(MOTION_LAGS)]
        offsets, shape, logits, motion = self.value_head(features).split(sizes, -1)
        return torch.cat([centres + offsets, shape], -1), features, logits, motion


class HandTracker(nn.Module):
    """Computes a learned weighted mean of the recent encoder outputs plus a correction, and the class logits."""

    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(
            FEATURE_SIZE + HAND_VALUE_COUNT - 2 + 2 * HISTORY_LENGTH, TRACKER_STATE_SIZE, batch_first=True
        )
        self.weight_head = nn.Linear(TRACKER_STATE_SIZE, HISTORY_LENGTH + 1)
        self.correction = nn.Linear(TRACKER_STATE_SIZE, HAND_VALUE_COUNT)
        self.class_head = nn.Sequential(nn.Linear(TRACKER_STATE_SIZE, 48), nn.ReLU(), nn.Linear(48, CLASS_COUNT))

    def forward(self, history: Tensor, features: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """For each frame, `history` holds the encoder's values of `HISTORY_LENGTH` earlier frames, then its own."""
        current = history[:, :, -1]
        displacements = (history[:, :, :-1, :2] - current[:, :, None, :2]).clamp(-3, 3).flatten(2)
        hidden, state = self.gru(
            torch.cat([features, current[..., 2:-1], current[..., -1:] / 5, displacements], 2), state
        )
        weighted_mean = (self.weight_head(hidden).softmax(2)[..., None] * history).sum(2)
        return weighted_mean + self.correction(hidden), self.class_head(hidden), state


def build_histories(values: Tensor) -> Tensor:
    return functional.pad(values, (0, 0, HISTORY_LENGTH, 0)).unfold(1, HISTORY_LENGTH + 1, 1).transpose(2, 3)


class HandStep(nn.Module):
    """The encoder and the tracker for a single frame, with explicit state, as the front end runs them."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.tracker = PatchEncoder(), HandTracker()

    def forward(self, patch: Tensor, centre: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the `Hand` values followed by each gesture's probability, and the next state."""
        values, features, _, _ = self.encoder(patch, centre)
        history = torch.cat([state[TRACKER_STATE_SIZE:].reshape(HISTORY_LENGTH, HAND_VALUE_COUNT), values])
        hand, logits, gru_state = self.tracker(
            history[None, None], features[None], state[None, None, :TRACKER_STATE_SIZE]
        )
        output = torch.cat([hand[0, 0, :-1], hand[0, 0, -1:].sigmoid(), logits[0, 0].softmax(0)[:-1]])
        return output, torch.cat([gru_state.flatten(), history[1:].flatten()])
