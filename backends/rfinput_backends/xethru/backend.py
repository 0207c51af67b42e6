"""An X4 module on USB or a UART."""

from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress

from serial.tools.list_ports_common import ListPortInfo

from rfinput.contracts import Backend
from rfinput.errors import SensorError
from rfinput.samples import Kind, Sample, Tick
from rfinput.settings import Settings
from rfinput.ticks import TICK_S
from rfinput_backends.serial_ports import PORT_ERRORS, list_serial_ports, open_port
from rfinput_backends.stopwatch import Stopwatch
from rfinput_backends.xethru import commands
from rfinput_backends.xethru.commands import Setting
from rfinput_backends.xethru.config import BAUD_RATES, POWER_UP_BAUD, RadarConfig
from rfinput_backends.xethru.connection import Connection
from rfinput_backends.xethru.frames import RangeFrameBuilder
from rfinput_backends.xethru.framing import RawFrame

USB_ID = (0x03EB, 0x6124)
# Frames arrive with or without motion, so a shorter silence is serial latency and does not advance the clock.
MAX_DELIVERY_DELAY_S = 0.6


class Xethru(Backend):
    kind = Kind.RANGE_FRAMES

    def __init__(self, settings: Settings) -> None:
        self._device = settings.text("port")
        self._config = RadarConfig.from_settings(settings)
        self._silence_limit_s = settings.number("silence_limit_s", 2, 1, 3600)
        self._baud = settings.integer("baud", POWER_UP_BAUD)
        settings.one_of("baud", str(self._baud), list(map(str, BAUD_RATES)))
        # The baud rate has no effect over USB, so it is checked only if it is set explicitly.
        if "baud" in settings and self._baud < self._config.min_baud:
            settings.fail("baud", f"these frames need {self._config.min_baud}; raise it, or lower rate_hz")

    @classmethod
    def discover(cls) -> Mapping[str, Mapping[str, object]]:
        """The port of a single radar is omitted from its settings, because its name can change on reconnection."""
        devices = sorted(port.device for port in list_serial_ports() if (port.vid, port.pid) == USB_ID)
        return {f"a XeThru radar on {device}": {"port": device} if devices[1:] else {} for device in devices}

    def samples(self) -> Generator[Sample]:
        device = self._device or select_port(list_serial_ports())
        try:
            with open_port(device, POWER_UP_BAUD, TICK_S) as port:
                connection = Connection(port)
                connection.wait_until_ready(self._baud)
                try:
                    yield from self._read_samples(connection, self._start_radar(connection), device)
                finally:
                    with suppress(*PORT_ERRORS):
                        connection.send_command(Setting.FRAME_RATE.encode_set(0))
        except PORT_ERRORS as error:
            raise SensorError(f"lost the radar on {device}: {error}") from error

    def _start_radar(self, connection: Connection) -> RangeFrameBuilder:
        config = self._config
        # Another program may have left the radar running. XEP has no modes, but other firmware requires the mode
        # commands.
        for payload in (Setting.FRAME_RATE.encode_set(0), commands.MODE_STOP, commands.MODE_MANUAL):
            connection.try_command(payload)
        connection.switch_baud(self._baud)
        connection.execute_command(commands.INITIALIZE, "the initialization command")
        for setting, values in config.build_setting_sequence():
            connection.write_setting(setting, *values)
        # Read the values back: the module rounds the frame area to its bins and the frame rate to its timer.
        first_bin_m, _ = connection.read_setting(Setting.FRAME_AREA)
        connection.write_setting(Setting.FRAME_RATE, config.rate_hz)
        (rate_hz,) = connection.read_setting(Setting.FRAME_RATE)
        if not rate_hz > 0:
            raise SensorError(f"the radar does not run at {config.rate_hz} frames a second")
        return RangeFrameBuilder(rate_hz, first_bin_m, config.bin_m, baseband=config.baseband)

    def _read_samples(self, connection: Connection, builder: RangeFrameBuilder, device: str) -> Iterator[Sample]:
        silence_timer, last_tick_s, t = Stopwatch(), 0.0, 0.0
        while True:
            if self.slack_s and connection.is_drained:
                silence_timer.sleep(self.slack_s)
            with silence_timer:
                packet = connection.receive_packet()
            if isinstance(packet, RawFrame):
                frame = builder.build_frame(packet, self._silence_limit_s, min_t=t)
                silence_timer.elapsed_s, last_tick_s, t = 0.0, 0.0, frame.t
                yield frame
            elif packet and packet.startswith(commands.SYSTEM):
                raise SensorError(f"the radar on {device} has restarted")
            elif silence_timer.elapsed_s > self._silence_limit_s:
                raise SensorError(f"the radar sent no complete frame on {device} for {self._silence_limit_s:g} s")
            elif silence_timer.elapsed_s - last_tick_s > 0.9 * TICK_S:
                last_tick_s, t = (
                    silence_timer.elapsed_s,
                    builder.t + (silence_timer.elapsed_s if silence_timer.elapsed_s > MAX_DELIVERY_DELAY_S else 0.0),
                )
                yield Tick(t)


def select_port(ports: Iterable[ListPortInfo]) -> str:
    """USB-serial bridges are not probed, because any device may be attached to one."""
    devices = sorted(port.device for port in ports if (port.vid, port.pid) == USB_ID)
    if not devices:
        raise SensorError("no XeThru radar was found on USB; plug one in, or set port under [sensor] in the profile")
    if len(devices) > 1:
        raise SensorError(f"there are several XeThru radars ({', '.join(devices)}); set port under [sensor]")
    return devices[0]
