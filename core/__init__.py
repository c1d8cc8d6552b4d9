"""What every part may use: errors, control declarations, timelines, streams, files and the host."""
