"""Reading a user's XML."""

from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from actsure.core.errors import ActsureError
from actsure.io.tables.table import read_text


def read_xml(file: Path, kind: str, remedy: str) -> Element:
    try:
        return ElementTree.fromstring(read_text(file).strip(), forbid_dtd=True)
    except DefusedXmlException:
        raise ActsureError(f"{file} has a DOCTYPE, which this format never has. {remedy}") from None
    except ElementTree.ParseError as error:
        raise ActsureError(f"{file} is not {kind} ({error}). {remedy}") from None
