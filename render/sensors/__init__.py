"""The faults of each kind of depth camera."""
