"""Colour, normals and surface coordinates, from the same drawing as the depth."""
