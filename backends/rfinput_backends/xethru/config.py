"""The radar's profile settings, validated against the limits of the chip and the serial line."""

from dataclasses import dataclass
from math import ceil

from rfinput.settings import Settings
from rfinput_backends.xethru.commands import Setting
from rfinput_backends.xethru.frames import BASEBAND_BIN_M, RF_BIN_M

POWER_UP_BAUD = 115_200
BAUD_RATES = (9600, 19200, 38400, 115_200, 230_400, 460_800, 500_000, 576_000, 921_600, *range(10**6, 5 * 10**6, 10**6))
_BANDS = {"low": 3, "high": 4}
_POWERS = {"low": 1, "medium": 2, "high": 3}
_ITERATIONS = 16
# A frame may use 85% of the chip's pulse rate of 243 MHz / 16. The vendor's limit is about 95%.
_PULSES_PER_S = 0.85 * 243e6 / 16


@dataclass(frozen=True)
class RadarConfig:
    rate_hz: int
    baseband: bool
    range_m: tuple[float, ...]
    offset_m: float
    band: str
    power: str
    dac: tuple[int, int]

    @classmethod
    def from_settings(cls, settings: Settings) -> RadarConfig:
        range_m = settings.numbers("range_m", (0.0, 1.0), -1, 9.6)
        # The vendor's DAC sweep of 949 to 1100 clips the echo of a nearby hand.
        dac = settings.numbers("dac", (850, 1200), 0, 2047)
        for key, (low, high), min_span in (("range_m", range_m, 0.2), ("dac", dac, 1)):
            if high - low < min_span:
                settings.fail(key, f"the second number must be at least {min_span:g} above the first")
        return cls(
            rate_hz=settings.integer("rate_hz", 25, 2, 250),
            baseband=settings.choice("signal", "baseband", ("baseband", "rf")) == "baseband",
            range_m=range_m,
            offset_m=settings.number("offset_m", 0.18, -1, 1),
            band=settings.choice("band", "low", _BANDS),
            power=settings.choice("power", "medium", _POWERS),
            dac=(round(dac[0]), round(dac[1])),
        )

    @property
    def bin_m(self) -> float:
        return BASEBAND_BIN_M if self.baseband else RF_BIN_M

    @property
    def min_baud(self) -> int:
        """The baud rate that the frames require on a UART, at 10 bits per byte."""
        bin_count = ceil((self.range_m[1] - self.range_m[0]) / self.bin_m) + 1
        return 10 * self.rate_hz * (23 + bin_count * (8 if self.baseband else 4))

    def build_setting_sequence(self) -> list[tuple[Setting, tuple[float, ...]]]:
        """Return the settings in the vendor's order, in which the frame area follows the offset that it depends on.

        FRAME_RATE is omitted, because setting it starts the stream.
        """
        # Use the whole frame period for pulse averaging.
        pulses_per_step = _PULSES_PER_S / (self.rate_hz * _ITERATIONS * (self.dac[1] - self.dac[0] + 1))
        return [
            (Setting.DOWNCONVERSION, (self.baseband,)),
            (Setting.DAC_MIN, self.dac[:1]),
            (Setting.DAC_MAX, self.dac[1:]),
            (Setting.ITERATIONS, (_ITERATIONS,)),
            (Setting.CENTRE_FREQUENCY, (_BANDS[self.band],)),
            (Setting.POWER, (_POWERS[self.power],)),
            (Setting.PULSES_PER_STEP, (min(int(pulses_per_step), 0xFFFF),)),
            (Setting.FRAME_AREA_OFFSET, (self.offset_m,)),
            (Setting.FRAME_AREA, self.range_m),
        ]
