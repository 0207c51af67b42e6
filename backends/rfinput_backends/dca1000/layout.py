"""The layout of a radar's samples in the card's byte stream, which is known only from the radar's `.cfg`."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from rfinput.errors import InputError
from rfinput.samples import AdcFrame, Chirp
from rfinput_backends.dca1000.reassembly import RawFrame
from rfinput_backends.ti.config import RadarConfig

# Half the maximum block size of a recording, and more than any of these chips can send per frame at 30 Hz.
MAX_FRAME_BYTES = 32 << 20
_SAMPLE_BYTES = 4
_ADC_BITS_CODE_16 = 2


@dataclass(frozen=True)
class FrameLayout:
    chirp: Chirp
    frame_period_s: float
    loop_count: int
    transmitter_count: int
    """The number of chirps per loop."""
    receivers: tuple[int, ...]
    sample_count: int
    lane_count: int
    q_first: bool

    @property
    def loop_bytes(self) -> int:
        """With four lanes, disabled receivers are sent as zeros."""
        return (
            self.transmitter_count
            * (4 if self.lane_count == 4 else len(self.receivers))
            * self.sample_count
            * _SAMPLE_BYTES
        )

    @property
    def frame_bytes(self) -> int:
        return self.loop_count * self.loop_bytes

    def decode_frame(self, frame: RawFrame, t: float, radar: int) -> AdcFrame:
        words = np.frombuffer(frame.data, "<i2")
        iq = np.empty((self.loop_count, self.transmitter_count * len(self.receivers), self.sample_count, 2), np.int16)
        # Copying I and Q separately is several times faster than transposing the whole array.
        for wire_index, iq_index in enumerate((1, 0) if self.q_first else (0, 1)):
            if self.lane_count == 2:
                for pair_index in (0, 1):
                    iq.reshape(-1, 2, 2)[:, pair_index, iq_index] = words.reshape(-1, 2, 2)[:, wire_index, pair_index]
            else:
                by_receiver = iq.reshape(-1, len(self.receivers), self.sample_count, 2)
                for row, lane in enumerate(self.receivers):
                    by_receiver[:, row, :, iq_index] = words.reshape(-1, self.sample_count, 2, 4)[
                        :, :, wire_index, lane
                    ]
        received = np.ones(self.loop_count, dtype=np.bool_)
        for start, end in frame.gaps:
            received[start // self.loop_bytes : (end - 1) // self.loop_bytes + 1] = False
        return AdcFrame(t, radar, self.chirp, iq, received)


def build_layout(config: RadarConfig) -> FrameLayout:
    def raise_config_error(message: str) -> NoReturn:
        raise InputError(f"{config.path}: {message}")

    _, start_ghz, idle_us, adc_start_us, ramp_us, _, _, slope_mhz_us, _, sample_count, rate_ksps = (
        config.parse_arguments("profileCfg", 11)
    )
    first_chirp, last_chirp, loop_count = map(int, config.parse_arguments("frameCfg", 3))
    (receiver_mask,) = map(int, config.parse_arguments("channelCfg", 1))
    bits_code, number_format = config.parse_arguments("adcCfg", 2)
    if bits_code != _ADC_BITS_CODE_16 or not number_format:
        raise_config_error("raw samples must be complex and 16 bits wide: write `adcCfg 2 1`")
    if config.count_arguments("lvdsStreamCfg") and config.parse_arguments("lvdsStreamCfg", 4)[1:] != [0, 1, 0]:
        raise_config_error("the radar must stream its raw samples and nothing else: write `lvdsStreamCfg -1 0 1 0`")
    if min(slope_mhz_us, rate_ksps, sample_count - 1, last_chirp - first_chirp + 1) <= 0 or adc_start_us < 0:
        raise_config_error("profileCfg must give a rising chirp, a sample rate and at least two samples")
    if not 0 < receiver_mask < 16:
        raise_config_error("channelCfg must begin with a mask of receivers from 1 to 15")
    # The xWR12xx and 14xx have four lanes. Their adcbufCfg, if present, has no subframe index.
    buffer_argument_count = config.count_arguments("adcbufCfg")
    has_four_lanes = config.family in ("12", "14", "22") if config.family else buffer_argument_count < 5
    if not has_four_lanes and sample_count % 2:
        raise_config_error("two lanes carry samples in pairs, so profileCfg must specify an even number")
    transmitter_count = last_chirp - first_chirp + 1
    layout = FrameLayout(
        chirp=Chirp(
            start_ghz * 1e9 + slope_mhz_us * adc_start_us * 1e6,
            slope_mhz_us * 1e12,
            rate_ksps * 1e3,
            (idle_us + ramp_us) * 1e-6 * transmitter_count,
        ),
        frame_period_s=config.frame_period_s,
        loop_count=loop_count,
        transmitter_count=transmitter_count,
        receivers=tuple(receiver for receiver in range(4) if receiver_mask >> receiver & 1),
        sample_count=int(sample_count),
        lane_count=4 if has_four_lanes else 2,
        q_first=bool(buffer_argument_count and config.parse_arguments("adcbufCfg", max(buffer_argument_count, 4))[-3]),
    )
    if layout.frame_bytes > MAX_FRAME_BYTES:
        raise_config_error(f"a frame would have {layout.frame_bytes >> 20} MB; the limit is {MAX_FRAME_BYTES >> 20} MB")
    return layout
