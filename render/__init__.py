"""One frame: camera, scene sampling, skinning, rasteriser and sensor noise."""
