"""Identity transfer."""
