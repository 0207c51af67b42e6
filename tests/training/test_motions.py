import numpy as np
import pytest

from rfinput_recognizers.detector.classes import CLASSES
from rfinput_recognizers.detector.features import FEATURE_COUNT
from training.motions.dataset import encode_sequence, stack_sequences
from training.motions.generated import CLIP_FRAMES, STREAM_FRAMES, generate_clip, generate_stream


def generate_batch(generate, count):
    random = np.random.default_rng(0)
    return stack_sequences([encode_sequence(generate(random, [])) for _ in range(count)])


@pytest.mark.parametrize(
    ("generate", "frame_count", "count"), [(generate_stream, STREAM_FRAMES, 100), (generate_clip, CLIP_FRAMES, 200)]
)
def test_generated_batches_are_finite_deterministic_and_cover_every_class(generate, frame_count, count):
    batch, first = (generate_batch(generate, size) for size in (count, 2))
    assert batch.features.shape == (count, frame_count, FEATURE_COUNT)
    assert np.isfinite(batch.features).all()
    assert np.array_equal(batch.features[:2], first.features)
    assert set(batch.classes[~batch.is_optional].tolist()) == set(range(len(CLASSES)))
