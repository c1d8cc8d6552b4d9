"""The subcommands of `facewright`, each a module with `add_flags` and `run`, and what they share."""
