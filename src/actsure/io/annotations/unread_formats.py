"""Annotation formats that are not read, each known by its first bytes so that it can be refused by name."""

import re
from pathlib import Path

from actsure.io.tables.label_table import find_header

_HEAD_BYTES = 2**20
_TABLE = "Write a table with the columns video, label, start and end"
_NEXT = rb'"?[,;\t|] ?"?'
_AVA_ROW = (  # a video, a second, a box in shares of the frame, an action's number and perhaps a person's
    rb"(?m)(?:^|\r)[^,;\t|\r\n]{0,99}[a-zA-Z][^,;\t|\r\n]{0,99}"
    rb"%b\d+(?:%b[01](?:[.,]\d+)?){4}%b\d[\d.,;\t| \"]*(?:\r|$)" % (_NEXT, _NEXT, _NEXT)
)
_KEYS = "In a spreadsheet, turn its milliseconds and keys into a table of video, label, start_ms and end_ms"
_FRAMES = "Give the list of the videos themselves, with a path and a class number on each line"
_OBSERVER_IN_PART = (  # a header with one of its times, but no time from the start or no kind of event
    rb"(?im)^(?=[^\r\n]{0,999}Time_(?:Relative|Absolute)_)(?=[^\r\n]{0,999}Behaviou?r)"
    rb"(?!(?=[^\r\n]*Time_Relative_(?:sf|hms))[^\r\n]*Event_Type)"
)
_ALL_COLUMNS = "Export it again with the columns Time_Relative_sf, Observation, Behavior and Event_Type"

# (suffix, what its first bytes hold, what it is, the remedy)
_FORMATS = (
    (".json", rb'"images"\s*:\s*\[\s*\{[^{}]*"file_name"|"category_id"\s*:', "a COCO export of boxes", _TABLE),
    (".json", rb'"dm_format_version"|"label_id"\s*:\s*\d+,\s*"(?:z_order|bbox)"', "a Datumaro export", _TABLE),
    (".json", rb'"_via_img_metadata"|"vid_list"\s*:', "a VGG Image Annotator (VIA) project", _TABLE),
    (".json", rb'"results"\s*:\s*\{[^}]*"segment"', "a detector's results for ActivityNet", _TABLE),
    (".json", rb'"timestamps"\s*:\s*\[[^{}]*"sentences"', "a file of ActivityNet Captions", _TABLE),
    ((".txt", ".csv", ".tsv"), _OBSERVER_IN_PART, "an Observer XT log that lacks a column", _ALL_COLUMNS),
    (".xml", rb"<annotations>\s*<(?:version|meta|track|image)\b", "a CVAT XML export of boxes or tracks", _TABLE),
    (".xml", rb"<bndbox>", "a Pascal VOC file of boxes", _TABLE),
    (".csv", rb'""timelinelabels""', "a Label Studio CSV export", "Export the project as JSON"),
    (".tsv", rb'""timelinelabels""', "a Label Studio TSV export", "Export the project as JSON"),
    (".csv", _AVA_ROW, "an AVA file of boxes", _TABLE),
    ((".dat", ".txt", ".csv"), rb"FirstLineOfData=|# Format: Focal Data File", "a JWatcher data file", _KEYS),
    (".res", rb"FirstLineOfResults=", "a file of JWatcher's results", _TABLE),
    (
        ".txt",
        rb"\A\W*(?:[^\s.]*[a-zA-Z][^\s.]* \d+(?: \d+)+(?:\s+|\Z)){2}",
        "MMAction2's list of folders of frames",
        _FRAMES,
    ),
    ((".odx", ".vop"), rb"", "a file of Observer XT's own", "Export the observations as text or Excel"),
    ((".evxt", ".trk"), rb"", "a file of EthoVision's own", "Export the raw data as text or Excel"),
    (".arch", rb"", "a Solomon Coder archive", "Save its coding sheet as CSV"),
    (".textgrid", rb"", "a Praat TextGrid", "Import it into ELAN, and save it as .eaf"),
    (".boris.gz", rb"", "a compressed BORIS project", "Unpack it, or save it from BORIS as .boris"),
)


def refusal(file: Path) -> str | None:
    """Why the file is not read, if it is in one of these formats."""
    formats = [each for each in _FORMATS if file.name.lower().endswith(each[0])]
    if not formats or not file.is_file():
        return None
    with file.open("rb") as opened:
        head = opened.read(_HEAD_BYTES).replace(b"\0", b"")  # the signatures are ASCII, in UTF-16 too
    for _, signature, name, remedy in formats:
        if re.search(signature, head) and not (signature in (_AVA_ROW, _OBSERVER_IN_PART) and find_header(file)):
            return (
                f"{file} is {name}, which is not read. {remedy}. The exports that are read are BORIS's projects and "
                "events, ELAN's .eaf and tab-delimited text, Label Studio's JSON of timeline labels, and those of "
                "Observer XT, EthoVision, Solomon Coder, Bento and the Caltech Behavior Annotator."
            )
    return None
