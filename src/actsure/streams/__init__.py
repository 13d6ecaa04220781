"""Cheap extractors with a row for each short step of a recording. A row depends on no later frame."""
