"""Motion: readers, rig recognition, retargeting, generated poses and furthest-neighbour selection."""
