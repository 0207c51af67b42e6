"""The speed of every sensor through every interface, beside the baselines and the targets."""
