"""Compares dual-radar air writing with the paper's method, on simulated signals."""
