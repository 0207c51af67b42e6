"""A simulated XeThru UWB radar."""
