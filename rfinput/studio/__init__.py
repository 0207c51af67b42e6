"""A local web UI to monitor, enroll and map gestures. Its server runs in the monitored daemon's process."""
