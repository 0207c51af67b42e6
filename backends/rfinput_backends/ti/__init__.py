"""TI mmWave radars."""
