"""Faces through time: linking them from frame to frame, steadying them, and choosing among them."""
