"""The long-running driver: one thread for each sensor, and a supervisor thread that switches profiles."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from rfinput import plugins
from rfinput.actions import Request
from rfinput.config import user_state
from rfinput.config.profile import Profile
from rfinput.config.store import get_profile_reference
from rfinput.contracts import Backend
from rfinput.errors import ProfileError, RfinputError
from rfinput.events import Event
from rfinput.io.sources import open_sensor
from rfinput.pipeline.mapping import list_zero_values
from rfinput.pipeline.recognizer_set import RecognizerSet
from rfinput.runtime.dispatcher import OutputDispatcher
from rfinput.runtime.driver import Driver, SampleListener
from rfinput.runtime.driver_group import DriverGroup
from rfinput.runtime.job_queue import Job, JobQueue
from rfinput.runtime.profile_loader import PreparedProfile, prepare_profile
from rfinput.runtime.state import DaemonState, RunningSensor

log = logging.getLogger(__name__)
POLL_INTERVAL_S = 0.2
# A backend yields at least 20 times a second. One that is silent for this long is blocked, and cannot release inputs.
WATCHDOG_TIMEOUT_S = 2.0
USER_PAUSE_REASON = "user"


class Daemon:
    """The thread that calls `serve` is the supervisor, and the only writer of `DaemonState`.

    `stop` and `submit_job` are safe in signal handlers. `suspend` must run as a job. `switch_profile` and
    `reload_profile` wait for the supervisor, so they must not. The other methods may be called from any thread.
    """

    def __init__(
        self,
        name: str,
        overrides: Mapping[str, object] | None = None,
        outputs: Sequence[str] | None = None,
        *,
        wait_for_sensor: bool = False,
        saves_user_state: bool = False,
        obeys_gestures: bool = True,
        create_sensor: Callable[[Profile], Backend] = open_sensor,
    ) -> None:
        """`outputs` defaults to the profile's. Without `wait_for_sensor`, a sensor missing at startup is an error.

        With `saves_user_state`, the user's pause and choice of profile outlast the process. Without
        `obeys_gestures`, a gesture that is mapped to a pause or a profile switch is only reported.
        """
        self.sample_listeners: list[SampleListener] = []
        self.load_listeners: list[Callable[[Profile], None]] = []
        self._prepare_profile = partial(prepare_profile, overrides=overrides or {}, create_sensor=create_sensor)
        self._output_names = outputs
        self._wait_for_sensor = wait_for_sensor
        self._dispatcher = OutputDispatcher()
        self.event_listeners = self._dispatcher.event_listeners
        self._state = DaemonState(name)
        self._driver_group = DriverGroup()
        self._jobs = JobQueue()
        # Held from choosing a profile name to activating it, so that a reload cannot undo a concurrent switch.
        self._load_lock = threading.Lock()
        if obeys_gestures:
            self.event_listeners.append(self._handle_requests)
        self._saves_user_state = saves_user_state
        self._user_pause_lock = threading.Lock()
        if saves_user_state and user_state.is_pause_saved():
            log.warning("still paused; `rfinput resume` ends that")
            self.set_pause_reason(USER_PAUSE_REASON, True)

    @property
    def profile_name(self) -> str:
        return self._state.profile_name

    @property
    def drivers(self) -> dict[str, Driver]:
        """By the name that loads each sensor's profile."""
        return {name: sensor.driver for name, sensor in self._state.sensors.items()}

    def serve(self) -> None:
        try:
            load_profile = partial(self._prepare_profile, self.profile_name, defers_slow_fits=True)
            if not (prepared := self._jobs.run_unless_stopped(load_profile)):
                return
            self._activate_profile(prepared)
            self._wait_for_sensor = True
            recognizer_sets = list(prepared.recognizers.values())
            if not all(recognizers.has_stream_models for recognizers in recognizer_sets):
                log.info("fitting the enrolled gestures; until then they are found only after a rest")
                threading.Thread(target=self._fit_models, args=[recognizer_sets], name="fit", daemon=True).start()
            while self._jobs.run_next_job(POLL_INTERVAL_S):
                self._run_watchdog()
                if self._state.file_watcher.has_changed():
                    self._start_reload()
        finally:
            self._jobs.close()
            sensors, self._state = self._state.sensors, replace(self._state, sensors={})
            try:
                self._stop_sensors(list(sensors.values()))
            finally:
                self._dispatcher.close()

    def submit_job(self, job: Job) -> None:
        self._jobs.submit_job(job)

    def stop(self) -> None:
        self._jobs.request_stop()

    def set_pause_reason(self, reason: str, is_active: bool, *, keeps_sensors: bool = False) -> None:
        """The drivers are paused while any reason is active, so unlocking the screen does not undo a user's pause.

        A camera is closed meanwhile, unless every active reason has `keeps_sensors`.
        """
        self._driver_group.set_pause_reason(reason, is_active, keeps_sensors=keeps_sensors)

    def set_user_paused(self, is_paused: bool) -> None:
        with self._user_pause_lock:
            self.set_pause_reason(USER_PAUSE_REASON, is_paused)
            self._save_user_state(partial(user_state.save_pause, is_paused))

    def set_application(self, application: str) -> None:
        self._driver_group.set_application(application)

    def send_control(self, name: str) -> None:
        drivers = self.drivers.values()
        if not any(name in driver.pipeline.recognizers.controls for driver in drivers):
            providers = (f'"{key}"' for key, plugin in plugins.recognizers.load_all() if name in plugin.controls)
            advice = f"add {' or '.join(providers)} to its recognizers"
            raise RfinputError(f"the profile {self.profile_name!r} has nothing to {name}; {advice}")
        for driver in drivers:
            driver.apply_change(lambda pipeline: pipeline.send_control(name))

    def suspend(self, sleep: Callable[[], None]) -> None:
        """Call `sleep` with all inputs released and the outputs closed, and resume when it returns."""
        self.set_pause_reason("suspended", True)
        self._dispatcher.close()
        for driver in self.drivers.values():
            driver.private_sensor_closed.wait(WATCHDOG_TIMEOUT_S)
        sleep()
        self._open_outputs(self._get_recognizer_sets())
        self.set_pause_reason("suspended", False)

    def get_status(self) -> dict[str, object]:
        state = self._state
        return {
            "profile": state.profile_name,
            "profile_reference": get_profile_reference(state.profile_name),
            "problem": state.profile_error,
            "held_by": sorted(self._driver_group.pause_reasons),
            "application": self._driver_group.application,
            "sensors": [_describe_sensor(name, sensor.driver) for name, sensor in state.sensors.items()],
        }

    def switch_profile(self, name: str) -> None:
        """Load the profile in the calling thread and activate it. If that raises, the current profile stays."""
        with self._load_lock:
            self._load_profile(name)
            self._save_user_state(partial(user_state.save_selected_profile, get_profile_reference(name)))

    def reload_profile(self) -> None:
        with self._load_lock:
            self._reload_profile()

    def _handle_requests(self, events: Sequence[Event]) -> None:
        """Runs in a sensor's thread with its locks held, so the work is passed to other threads."""
        for event in events:
            if isinstance(event, Request) and event.command == "pause":
                self.submit_job(partial(self.set_user_paused, True))
            elif isinstance(event, Request):
                threading.Thread(target=self._switch_on_gesture, args=[event.profile], daemon=True).start()

    def _switch_on_gesture(self, name: str) -> None:
        try:
            self.switch_profile(name)
        except (RfinputError, OSError) as error:
            log.error("%s; keeping the profile %s", error, self.profile_name)
        else:
            log.info("switched to %s", name)

    def _save_user_state(self, save: Callable[[], None]) -> None:
        try:
            if self._saves_user_state:
                save()
        except OSError as error:
            log.warning("this will not outlast the driver: %s: %s", error.filename, error.strerror)

    def _reload_profile(self) -> None:
        """A built-in profile never replaces a vanished file: it may lack the wake gesture, and send other keys."""
        for path in self._state.source_paths:
            if not path.exists():
                raise ProfileError(f"{path} has vanished")
        self._load_profile(self.profile_name)

    def _load_profile(self, name: str) -> None:
        self._jobs.submit_and_wait(partial(self._activate_profile, self._prepare_profile(name)))

    def _fit_models(self, recognizer_sets: Sequence[RecognizerSet]) -> None:
        try:
            for recognizers in recognizer_sets:
                recognizers.fit_stream_models()
        # A take that is deleted meanwhile also changes the index, which causes a reload.
        except (RfinputError, OSError) as error:
            log.error("cannot fit the enrolled gestures: %s", error)
        except Exception as error:  # noqa: BLE001 - raised again in the supervisor thread
            self.submit_job(partial(_raise_error, error))
        else:
            log.info("fitted the enrolled gestures")

    def _start_reload(self) -> None:
        # Fitting can take seconds, during which the watchdog and `stop` must keep working.
        threading.Thread(target=self._reload_changed_files, name="reload", daemon=True).start()

    def _reload_changed_files(self) -> None:
        with self._load_lock:
            try:
                self._reload_profile()
            except (RfinputError, OSError) as error:
                # If the daemon has stopped meanwhile, there is nothing to report.
                with suppress(RfinputError):
                    self._jobs.submit_and_wait(partial(self._set_profile_error, str(error)))
            except Exception as error:  # noqa: BLE001 - raised again in the supervisor thread
                self.submit_job(partial(_raise_error, error))
            else:
                log.info("reloaded %s", self.profile_name)

    def _set_profile_error(self, message: str) -> None:
        self._state = replace(self._state, profile_error=message)
        log.error("%s; keeping the profile as it was", message)

    def _activate_profile(self, prepared: PreparedProfile) -> None:
        recognizer_sets = list(prepared.recognizers.values())
        self.set_pause_reason("loading", True, keeps_sensors=True)
        try:
            self._switch_outputs(recognizer_sets)
            sensors = self._reuse_sensors(prepared)
        finally:
            self.set_pause_reason("loading", False)
        new_sensors = {
            name: self._create_sensor_thread(prepared, name) for name in prepared.sensors if name not in sensors
        }
        self._state = DaemonState(
            prepared.name, "", sensors | new_sensors, prepared.file_watcher, prepared.source_paths
        )
        for sensor in new_sensors.values():
            sensor.thread.start()
        for listener in self.load_listeners.copy():
            listener(recognizer_sets[0].factory.profile)

    def _get_recognizer_sets(self) -> list[RecognizerSet]:
        return [driver.pipeline.recognizers for driver in self.drivers.values()]

    def _switch_outputs(self, recognizer_sets: Sequence[RecognizerSet]) -> None:
        try:
            self._open_outputs(recognizer_sets)
        except RfinputError:
            if self._state.sensors:
                self._open_outputs(self._get_recognizer_sets())
            raise

    def _open_outputs(self, recognizer_sets: Sequence[RecognizerSet]) -> None:
        profile = recognizer_sets[0].factory.profile
        names = list(profile.output.names if self._output_names is None else self._output_names)
        if profile.output.has_feedback and any(plugins.outputs.load(name).reaches_desktop for name in names):
            names.append(plugins.outputs.get_default_name("feedback"))
        roles = frozenset().union(*(recognizers.roles for recognizers in recognizer_sets))
        self._dispatcher.open_outputs(profile, list(dict.fromkeys(names)), roles)
        for recognizers in recognizer_sets:
            self._dispatcher.reset_values(list_zero_values(recognizers.factory.profile.mapping))

    def _reuse_sensors(self, prepared: PreparedProfile) -> dict[str, RunningSensor]:
        """Move each running sensor whose settings are unchanged to the new profile, and stop the others."""
        unused, reused = list(self._state.sensors.values()), {}
        for name, recognizers in prepared.recognizers.items():
            settings = _get_sensor_settings(recognizers)
            if sensor := next((sensor for sensor in unused if sensor.settings == settings), None):
                unused.remove(sensor)
                sensor.driver.restart(recognizers)
                reused[name] = sensor
        self._stop_sensors(unused)
        return reused

    def _create_sensor_thread(self, prepared: PreparedProfile, name: str) -> RunningSensor:
        driver = Driver(prepared.recognizers[name], self._dispatcher)
        driver.sample_listeners = self.sample_listeners
        self._driver_group.add_driver(driver)
        # One missing sensor of several must not stop the others.
        arguments = (driver, prepared.sensors[name], self._wait_for_sensor or len(prepared.sensors) > 1)
        thread = threading.Thread(target=self._run_driver, args=arguments, name=name, daemon=True)
        return RunningSensor(driver, thread, _get_sensor_settings(prepared.recognizers[name]))

    def _run_driver(self, driver: Driver, sensor: Backend, wait_for_sensor: bool) -> None:
        try:
            driver.run_sensor(sensor, wait_for_sensor=wait_for_sensor)
            driver.wait_for_outputs()
        except Exception as error:  # noqa: BLE001 - raised again in the supervisor thread
            self.submit_job(partial(_raise_error, error))
        else:
            if not driver.stop_requested.is_set():
                driver.stop_requested.set()
                self.submit_job(self._stop_if_all_ended)

    def _stop_if_all_ended(self) -> None:
        if all(driver.stop_requested.is_set() for driver in self.drivers.values()):
            self.stop()

    def _stop_sensors(self, sensors: Sequence[RunningSensor]) -> None:
        for sensor in sensors:
            sensor.driver.stop_requested.set()
        for sensor in sensors:
            self._driver_group.remove_driver(sensor.driver)
            sensor.driver.release_inputs()
            sensor.thread.join(WATCHDOG_TIMEOUT_S)

    def _run_watchdog(self) -> None:
        for driver in self.drivers.values():
            if driver.has_held_inputs and time.monotonic() - driver.last_received_s > WATCHDOG_TIMEOUT_S:
                log.warning("the sensor's backend hangs; releasing all held inputs")
                driver.release_inputs()


def _get_sensor_settings(recognizers: RecognizerSet) -> object:
    return recognizers.factory.profile.values.get("sensor", {})


def _describe_sensor(name: str, driver: Driver) -> dict[str, object]:
    state, mode, rule = driver.pipeline.status
    kind = driver.pipeline.recognizers.factory.kind
    return {"name": name, "kind": kind, "state": state, "mode": mode, "rule": rule, "problem": driver.sensor_error}


def _raise_error(error: Exception) -> None:
    raise error
