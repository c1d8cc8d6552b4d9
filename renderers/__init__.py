"""Rasterising, shading, warping and blending, on plain tensors."""
