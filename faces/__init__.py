"""Finding faces, fitting the head, and editing its parameters."""
