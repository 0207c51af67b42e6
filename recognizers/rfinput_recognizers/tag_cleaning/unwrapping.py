"""Phase unwrapping for one tag on one antenna. Readers measure the phase only modulo pi."""

from math import exp, pi, remainder

# A hand changes its speed by about 1 m/s in half a second, and a metre is 38 rad.
_PROCESS_NOISE_RAD2_S3 = 3000.0
_RATE_DECAY_S = 0.4
_NOISE_RAD2 = 0.08**2
# Before the first hop, the tag may be most of a metre from where it was calibrated.
_INITIAL_TILT_RAD2 = 0.35**2
_INITIAL_RATE_RAD2_S2 = 8.0**2
# Multipath also tilts the phase over the band, depending on the position.
_TILT_RAD2_PER_RAD = 0.02**2


class FixedTagUnwrapper:
    """A hand seldom shifts the phase by pi/2, so the prediction decays to zero and a wrong multiple cannot persist."""

    PREDICTION_FACTOR = 0.45

    def __init__(self) -> None:
        self._phase_rad = 0.0

    def start_track(self, wrapped_rad: float, band_position: float) -> float:
        self._phase_rad = wrapped_rad
        return wrapped_rad

    def unwrap_phase(self, wrapped_rad: float, band_position: float, step_s: float) -> float:
        expected = self.PREDICTION_FACTOR * self._phase_rad
        self._phase_rad = expected + remainder(wrapped_rad - expected, pi)
        return self._phase_rad


class WornTagUnwrapper:
    """A Kalman filter on the phase, its rate, and its tilt over the band, which grows with the distance travelled.

    It uses scalar arithmetic, since a matrix library would take ten times as long for each read.
    """

    def __init__(self, tilt_per_rad: float) -> None:
        self._tilt_per_rad = tilt_per_rad
        self._phase = self._rate = self._tilt = 0.0
        self._covariance = (0.0,) * 6

    def start_track(self, wrapped_rad: float, band_position: float) -> float:
        x, variance = band_position, _INITIAL_TILT_RAD2
        self._phase += remainder(wrapped_rad - self._tilt * x - self._phase, pi)
        self._rate = 0.0
        self._covariance = (_NOISE_RAD2 + variance * x * x, 0.0, -variance * x, _INITIAL_RATE_RAD2_S2, 0.0, variance)
        return self._phase

    def unwrap_phase(self, wrapped_rad: float, band_position: float, step_s: float) -> float:
        x, dt, decay = band_position, step_s, exp(-step_s / _RATE_DECAY_S)
        pp, pr, pt, rr, rt, tt = self._covariance
        previous_phase = self._phase
        self._phase += self._rate * dt
        self._rate *= decay
        pp += 2 * dt * pr + dt * dt * rr + _PROCESS_NOISE_RAD2_S3 * dt**3 / 3
        pr, pt = decay * (pr + dt * rr) + _PROCESS_NOISE_RAD2_S3 * dt * dt / 2, pt + dt * rt
        rr, rt = decay * decay * rr + _PROCESS_NOISE_RAD2_S3 * dt, decay * rt
        expected = self._phase + self._tilt * x
        innovation = remainder(wrapped_rad - expected, pi)
        p, r, t = pp + x * pt, pr + x * rt, pt + x * tt
        innovation_variance = p + x * t + _NOISE_RAD2
        self._phase += p / innovation_variance * innovation
        self._rate += r / innovation_variance * innovation
        self._tilt += t / innovation_variance * innovation
        unwrapped_rad = expected + innovation - self._tilt * x
        self._tilt += (self._phase - previous_phase) * self._tilt_per_rad
        tt += abs(self._phase - previous_phase) * _TILT_RAD2_PER_RAD
        self._covariance = (
            *(pp - p * p / innovation_variance, pr - p * r / innovation_variance, pt - p * t / innovation_variance),
            *(rr - r * r / innovation_variance, rt - r * t / innovation_variance, tt - t * t / innovation_variance),
        )
        return unwrapped_rad
