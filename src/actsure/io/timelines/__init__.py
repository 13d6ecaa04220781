"""Timelines as files. The suffix picks the format that is written."""

from actsure.io.timelines.formats import check_output, output_files, write_timelines
from actsure.io.timelines.reading import is_timelines, read_timelines

__all__ = ["check_output", "is_timelines", "output_files", "read_timelines", "write_timelines"]
