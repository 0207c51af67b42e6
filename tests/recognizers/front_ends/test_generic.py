"""The generic front ends: the movement metric, and the handling of invalid and incomplete samples."""

from dataclasses import replace

import numpy as np
import pytest

from rfinput.samples import Contact, Contacts, Kind, PointCloud, RangeFrame, TagRead, Tick
from rfinput.settings import Settings
from rfinput_recognizers.front_ends.point_cloud.features import CloudFeatures
from rfinput_recognizers.front_ends.tag_reads import MAX_LINKS, QUANTITIES, TagReadsFrontEnd
from tests.support.template_scenes import (
    TAG_POSITIONS_M,
    create_rest_path,
    generate_gesture_path,
    generate_shape,
    observe_take,
    simulate_samples,
)

KINDS = [Kind.CONTACTS, Kind.POINT_CLOUD, Kind.TAG_READS, Kind.RANGE_FRAMES]


@pytest.fixture
def random():
    return np.random.default_rng(1)


def extract_features(samples):
    return [observation.features for observation in observe_take(samples) if observation.features]


def sum_movement(samples):
    return sum(features.movement for features in extract_features(samples))


def get_channel_value(features, name):
    return features.values[[channel.name for channel in features.channels].index(name)]


@pytest.mark.parametrize("kind", KINDS)
def test_movement_is_high_for_gesture_and_low_at_rest(kind, random):
    assert sum_movement(simulate_samples(kind, generate_gesture_path(generate_shape(0), random), random)) > 2
    assert sum_movement(simulate_samples(kind, create_rest_path(10), random)) < 0.5


@pytest.mark.parametrize("kind", KINDS)
def test_channels_have_finite_values_and_unique_names(kind, random):
    for features in extract_features(
        simulate_samples(kind, generate_gesture_path(generate_shape(1), random), random, start_t=1.8e9)
    ):
        assert len({channel.name for channel in features.channels}) == len(features.values)
        assert np.isfinite(features.values).all()


@pytest.mark.parametrize("jitter_m", [0.001, 0.003, 0.008])
def test_jitter_yields_far_less_movement_than_gesture(jitter_m, random):
    def simulate_noisy_contacts(path):
        positions = (path + random.normal(0, jitter_m, path.shape))[::3].tolist()
        return [Contacts(0.03 * i, (Contact(0, *position),)) for i, position in enumerate(positions)]

    rest_samples = simulate_noisy_contacts(create_rest_path(10))
    assert (
        sum_movement(rest_samples) / 10
        < sum_movement(simulate_noisy_contacts(generate_gesture_path(generate_shape(0), random))) / 20
    )


def test_position_change_across_gap_yields_no_movement():
    before_gap = [Contacts(i / 100, (Contact(0, 0.0, 0.0, 0.0),)) for i in range(20)]
    after_gap = [Contacts(0.6 + i / 100, (Contact(0, 0.3, 0.0, 0.0),)) for i in range(20)]
    assert sum_movement(before_gap + after_gap) == 0


def test_finger_channels_are_independent_of_contact_ids():
    def extract_pose_features(first_id):
        return extract_features(
            [Contacts(0, (Contact(first_id, 0.0, 0.0, 0.0), Contact(first_id + 4, 0.06, 0.0, 0.0)))]
        )[0]

    assert extract_pose_features(0).channels == extract_pose_features(71).channels
    assert get_channel_value(extract_pose_features(71), "spread") == pytest.approx(0.03)


def test_empty_cloud_and_tick_yield_no_features():
    assert CloudFeatures().extract_features(PointCloud(0, np.empty((0, 5)))) is None
    assert CloudFeatures().extract_features(Tick(0)) is None


def test_reflections_and_invalid_points_do_not_move_centre():
    hand = np.tile([0.1, 0.5, 0.0, 0.4, 60.0], (4, 1))
    wall = np.tile([-2.0, 6.0, 0.0, 0.8, 9.0], (6, 1))
    invalid_points = np.array([[1e9, 1e9, 0, 0, 1], [0.1, 0.5, 0, 400.0, 1], [np.nan, 0.5, 0, 0, 1]])
    features = CloudFeatures()
    cloud = PointCloud(0.0, np.r_[hand, wall, invalid_points])
    assert get_channel_value(features.extract_features(cloud), "centre y") == pytest.approx(0.5)
    assert features.extract_features(PointCloud(0.1, wall)) is None


def test_phase_follows_distance_through_hops_and_flips(random):
    receding_path = TAG_POSITIONS_M[0] * -np.linspace(0, 0.5, 400)[:, None]
    features = extract_features(simulate_samples(Kind.TAG_READS, receding_path, random))
    expected_rad = -4 * np.pi * np.linalg.norm(receding_path[-1]) * 915 / 300
    assert get_channel_value(features[-1], "phase E0 1") == pytest.approx(expected_rad, rel=0.2)


def test_presence_of_unread_tag_decays(random):
    reads = [
        read for read in simulate_samples(Kind.TAG_READS, create_rest_path(3), random) if read.epc != "E1" or read.t < 1
    ]
    last = extract_features(reads)[-1]
    assert get_channel_value(last, "presence E1 1") < 0.01
    assert get_channel_value(last, "presence E0 1") == 1


def test_link_count_is_bounded_and_stale_links_are_evicted():
    front_end = TagReadsFrontEnd(Settings(), with_features=True)
    observations = [front_end.observe(TagRead(i / 200, f"E{i}", 1, None, 0.0, -60.0)) for i in range(600)]
    max_value_count = max(len(observation.features.values) for observation in observations if observation)
    assert max_value_count == MAX_LINKS * len(QUANTITIES)
    later = front_end.observe(TagRead(60.0, "new", 1, None, 0.0, -60.0))
    assert len(later.features.values) == len(QUANTITIES)


@pytest.mark.parametrize("gain", [1e-6, 1e4])
def test_movement_is_invariant_to_echo_gain(gain, random):
    frames = simulate_samples(Kind.RANGE_FRAMES, generate_gesture_path(generate_shape(0), random), random)
    scaled_frames = [replace(frame, echo=gain * frame.echo) for frame in frames]
    assert sum_movement(scaled_frames) == pytest.approx(sum_movement(frames))


def test_startup_transient_and_bin_change_yield_no_movement(random):
    frames = simulate_samples(Kind.RANGE_FRAMES, create_rest_path(2), random)
    frames[:3] = [replace(frame, echo=1j * frame.echo) for frame in frames[:3]]
    frames[50:] = [
        RangeFrame(original.t, original.channel[:40], original.range_m[:40], original.echo[:40])
        for original in frames[50:]
    ]
    assert sum_movement(frames) < 0.1


def test_real_x4_empty_room_yields_no_movement(data):
    with np.load(data / "captures/xethru/x4_rf_empty.npz") as capture:
        echoes, range_m = capture["rf"].astype(complex), capture["bin_m"] * np.arange(capture["rf"].shape[1])
    frames = [RangeFrame(i / 25, np.zeros(len(echo), int), range_m, echo) for i, echo in enumerate(echoes)]
    assert sum_movement(frames) < 1
