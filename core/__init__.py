"""Errors, control declarations and the host protocol."""
