import tomllib
from dataclasses import replace
from math import pi

import numpy as np
import pytest
import tomlkit

from rfinput.errors import CalibrationError, ProfileError
from rfinput.settings import Settings
from rfinput_backends.simulators.rfid.radio import LIGHT_M_S, Conditions, Radio
from rfinput_recognizers.tag_cleaning.baseline import Baseline, estimate_baseline
from rfinput_recognizers.tag_cleaning.cleaner import TagCleaner
from tests.support.tag_recordings import count_false_gestures
from tests.support.tag_scenes import TagsInLine
from training.people import load_subjects

CALIBRATION_S = 11


def create_calibrated_cleaner(scene, conditions, worn):
    radio = Radio(scene, conditions)
    table = tomlkit.dumps(
        estimate_baseline(radio.generate_tag_reads(CALIBRATION_S)).select_tags(scene.epcs).to_settings()
    )
    return radio, TagCleaner(Baseline.from_settings(Settings(tomllib.loads(table))), worn=worn)


def clean_reads(cleaner, reads):
    return [clean for read in reads if (clean := cleaner.clean_read(read))]


@pytest.mark.parametrize("hopping", [True, False])
@pytest.mark.parametrize("worn", [True, False])
def test_stationary_tags_have_constant_phase_and_gain(hopping, worn):
    radio, cleaner = create_calibrated_cleaner(TagsInLine(antenna_count=2), Conditions(hopping, 200), worn)
    clean = clean_reads(cleaner, radio.generate_tag_reads(CALIBRATION_S + 10))
    assert len(cleaner.links) == 6
    assert np.std([read.phase_rad for read in clean[100:]]) < 0.06
    assert np.abs([read.gain_db for read in clean]).max() < 1.2


@pytest.mark.parametrize("sign", [1, -1])
def test_worn_tag_phase_is_unwrapped_over_half_a_metre_for_either_sign(sign):
    scene = TagsInLine(displacement_m=lambda t: 0.25 - 0.25 * np.cos(np.clip(t - CALIBRATION_S - 1, 0, None) * 2))
    radio, cleaner = create_calibrated_cleaner(
        scene, Conditions(reads_per_s=120, pauses_per_s=0, phase_sign=sign), worn=True
    )
    t, _, phase_rad, *_ = np.array(clean_reads(cleaner, radio.generate_tag_reads(CALIBRATION_S + 12))).T
    displacement_m = -phase_rad * LIGHT_M_S / (4 * pi * cleaner.baseline.centre_mhz * 1e6)
    assert np.abs(displacement_m - scene.displacement_m(t))[t > CALIBRATION_S + 1].max() < 0.01


def test_duplicates_and_stray_tags_are_dropped_and_gaps_are_marked():
    radio, cleaner = create_calibrated_cleaner(TagsInLine(), Conditions(), worn=False)
    reads = radio.generate_tag_reads(CALIBRATION_S + 1)
    scene_reads = [read for read in reads if read.epc in radio.scene.epcs]
    clean = clean_reads(cleaner, [copy for read in reads for copy in [read] * 4])
    assert len(clean) == len(scene_reads) < len(reads)
    assert sum(read.after_gap for read in clean) == 3
    assert cleaner.clean_read(replace(scene_reads[-1], t=scene_reads[-1].t + 1)).after_gap


def test_baseline_adapts_to_drift():
    radio, cleaner = create_calibrated_cleaner(TagsInLine(), Conditions(), worn=False)
    for read in radio.generate_tag_reads(CALIBRATION_S + 10):
        if clean := cleaner.clean_read(replace(read, phase_rad=read.phase_rad + 0.7, rssi_dbm=read.rssi_dbm - 3)):
            cleaner.update_baseline(clean, 1.5)
    assert abs(clean.phase_rad) < 0.15 and abs(clean.gain_db) < 0.8


def test_moving_or_empty_scene_raises_calibration_error():
    with pytest.raises(CalibrationError, match="no tag"):
        estimate_baseline([])
    with pytest.raises(CalibrationError, match="keep still"):
        estimate_baseline(Radio(TagsInLine(displacement_m=np.sin), Conditions(stray_tag_count=0)).generate_tag_reads(5))


@pytest.mark.parametrize("table", [{"links": {"AB": [0] * 8}}, {"channels": [[1, 2]]}, {"phase_sign": 0}, {"x": 1}])
def test_invalid_calibration_error_names_key(table):
    with pytest.raises(ProfileError, match=next(iter(table))):
        Baseline.from_settings(Settings(table))


def test_real_stationary_tags_have_constant_phase_under_hopping(data):
    rms_rad = []
    for session in load_subjects("hop"):
        for segment in session.group_by_label()["still"]:
            reads = session.get_take(segment)
            scene = estimate_baseline(reads[: len(reads) // 2])
            clean = clean_reads(TagCleaner(scene, worn=False), reads[len(reads) // 2 :])
            rms_rad.append(np.sqrt(np.mean([read.phase_rad**2 for read in clean])))
            assert scene.phase_sign == 1
    assert np.median(rms_rad) < 0.1 and max(rms_rad) < 0.3


def test_real_stationary_tags_trigger_no_enrolled_gesture(data):
    assert count_false_gestures(load_subjects("hop")[0]) == 0
