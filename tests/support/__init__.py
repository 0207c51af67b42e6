"""Fixtures, fakes and generated scenes shared by the tests and benchmarks."""
