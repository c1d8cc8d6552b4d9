"""Facewright: edit and swap faces through a 3D head."""
