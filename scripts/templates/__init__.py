"""The graphs of workflows/."""
