"""From samples to actions, with no I/O and no wall clock."""
