"""Networks, each built from a config dataclass."""
