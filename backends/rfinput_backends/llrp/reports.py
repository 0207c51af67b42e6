"""Converts tag reports to reads with monotonic timestamps."""

from collections.abc import Iterator
from math import tau

from rfinput.errors import SensorError
from rfinput.samples import TagRead
from rfinput_backends.llrp.capabilities import Capabilities
from rfinput_backends.llrp.messages import Fields

PHASE_STEPS = 4096
# A shorter silence may be network delay with reads still in transit, so it does not advance the clock.
MAX_DELIVERY_DELAY_S = 0.3
# Reads from several antennas arrive up to this far out of order.
MAX_OUT_OF_ORDER_S = 0.1
# A timestamp step that exceeds the preceding silence by more than this means that the reader's clock was set.
CLOCK_JUMP_THRESHOLD_S = 1.0
MAX_READS_WITHOUT_PHASE = 50


class ReadClock:
    """Seconds since the first read. A reader's clock is often wrong by years, and may be set while it runs."""

    def __init__(self) -> None:
        self.t = 0.0
        self._last_read_t = 0.0
        self._origin_us: int | None = None

    def advance_for_silence(self, silence_s: float) -> float:
        self.t = max(self.t, self._last_read_t + silence_s - MAX_DELIVERY_DELAY_S)
        return self.t

    def advance_for_read(self, timestamp_us: int | None, silence_s: float) -> float:
        t = self._last_read_t + silence_s
        max_t = t + CLOCK_JUMP_THRESHOLD_S
        if timestamp_us is not None:
            if self._origin_us is None:
                self._origin_us, t = timestamp_us - round(self.t * 1e6), self.t
            elif self.t - MAX_OUT_OF_ORDER_S <= (reader_t := (timestamp_us - self._origin_us) / 1e6) <= max_t:
                t = reader_t
            else:
                self._origin_us = timestamp_us - round(t * 1e6)
        self.t = self._last_read_t = max(self.t, t)
        return self.t


class ReportDecoder:
    def __init__(self, capabilities: Capabilities, clock: ReadClock) -> None:
        self._capabilities = capabilities
        self._clock = clock
        self._missing_phase_count = 0

    def decode_reads(self, report: Fields, silence_s: float) -> Iterator[TagRead]:
        for tag in report["TagReportData"]:
            phase = tag.get("ImpinjRFPhaseAngle")
            # Some readers that cannot measure the phase send zeros.
            self._missing_phase_count = 0 if phase else self._missing_phase_count + 1
            if self._missing_phase_count >= MAX_READS_WITHOUT_PHASE:
                raise SensorError(
                    "the reader reports tags but no phase; rfinput needs an Impinj reader with Octane 4.4 or later"
                )
            rssi_dbm = tag["ImpinjPeakRSSI"] / 100 if "ImpinjPeakRSSI" in tag else tag.get("PeakRSSI")
            if phase is None or rssi_dbm is None or not tag.get("EPC"):
                continue
            t = self._clock.advance_for_read(
                tag.get("FirstSeenTimestampUTC", tag.get("FirstSeenTimestampUptime")), silence_s
            )
            silence_s = 0.0
            frequency_mhz = self._capabilities.get_frequency_mhz(tag.get("ChannelIndex", 0))
            epc, antenna = tag["EPC"].decode().upper(), tag.get("AntennaID", 1)
            yield TagRead(t, epc, antenna, frequency_mhz, phase % PHASE_STEPS * tau / PHASE_STEPS, float(rssi_dbm))
