import time

# Far above any expected delay, so that CPU load cannot fail a test.
DEFAULT_TIMEOUT_S = 120


def wait_until(condition, description, get_diagnostics=lambda: "", timeout_s=DEFAULT_TIMEOUT_S):
    """Poll `condition` every 20 ms and return its first truthy result. Raise AssertionError after `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {description}\n{get_diagnostics()}"
        time.sleep(0.02)
    return result
