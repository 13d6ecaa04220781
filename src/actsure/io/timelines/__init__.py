"""Timelines as files. The suffix picks the format that is written."""
