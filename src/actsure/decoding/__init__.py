"""From the answers for overlapping windows to segments, and segments to files."""
