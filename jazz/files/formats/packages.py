"""Office files are zips of XML. What the converter would drop is first rewritten in them as plain text."""

import io
import posixpath
import zipfile
from typing import TypeAlias

from lxml import etree

from jazz.files.document import over_limit, too_demanding

Element: TypeAlias = etree._Element

_MAX_UNPACKED_BYTES = 200 * 2**20
# The converter refuses a part of more than half as many elements, and parsing it first would fill the memory.
_MAX_TAGS = 4_000_000


class Package:
    def __init__(self, data: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise over_limit(f"{_MAX_UNPACKED_BYTES // 2**20} MB inside it once it is unpacked")
            # Reading checks each part. The converter would skip a damaged sheet or slide without a word.
            self.parts = {name: archive.read(name) for name in archive.namelist()}

    def xml(self, name: str) -> Element:
        if self.parts[name].count(b"<") > _MAX_TAGS:
            raise too_demanding()
        return etree.fromstring(self.parts[name], etree.XMLParser(huge_tree=True, resolve_entities=False))

    def replace(self, name: str, root: Element) -> None:
        self.parts[name] = etree.tostring(root, encoding="utf-8")

    def related(self, name: str, *kinds: str) -> dict[str, str]:
        """The parts of these kinds that a part refers to, by their ids. The package itself is named ""."""
        folder, base = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{base}.rels")
        links = self.xml(listing).iterfind("{*}Relationship") if listing in self.parts else ()
        paths = {
            link.get("Id", ""): posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))[1:]
            for link in links
            if posixpath.basename(link.get("Type", "")) in kinds
        }
        return {key: path for key, path in paths.items() if path in self.parts}

    def main_part(self) -> str:
        [name] = self.related("", "officeDocument").values()
        return name

    def saved(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in self.parts.items():
                archive.writestr(name, content)
        return buffer.getvalue()


def attribute(element: Element, name: str) -> str:
    """Whatever its namespace, which differs between versions of a format."""
    return next((str(value) for key, value in element.items() if str(key).endswith(f"}}{name}")), "")


def sibling_tag(element: Element, name: str) -> str:
    """A tag in the same namespace as `element`."""
    return f"{{{etree.QName(element).namespace}}}{name}"


def words(element: Element, *tags: str) -> str:
    """The text of the descendants with these tags, with a space between them."""
    texts = ("".join(map(str, each.itertext())) for each in element.iter(*(f"{{*}}{tag}" for tag in tags)))
    return " ".join(" ".join(texts).split())
