"""Timelines as video: drawn on the recording, or cut into clips."""
