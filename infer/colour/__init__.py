"""Pose and surface from an ordinary camera, after VNect and DensePose."""
