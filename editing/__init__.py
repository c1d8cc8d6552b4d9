"""The photo engine: edits made by moving and re-shading the photo's own pixels."""
