"""Read and change the properties of an XMP packet, and keep all else in it as it is.

XMP may write a property as an element or as an attribute, and a structure's fields directly in it
or within an ``rdf:Description``.
"""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from mpxface.exceptions import InputError

#: One of lxml's elements.
type Node = Any

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "mpxface": "urn:mpxface:xmp:1.0/",
}

_XML = "http://www.w3.org/XML/1998/namespace"
_EMPTY = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/">\n <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/>\n'
    '</x:xmpmeta><?xpacket end="w"?>'
).encode()


class Packet:
    """An XMP packet, which is a new one if there are no bytes. `where` names it in errors."""

    def __init__(self, data: bytes, where: str) -> None:
        # Programs pad a packet, so that it can grow in place.
        data = data.strip(b"\0 \t\r\n") if b"<rdf:" in data or not data.strip() else data
        try:
            parser = etree.XMLParser(resolve_entities=False, strip_cdata=False, huge_tree=True)
            self._tree = etree.fromstring(data or _EMPTY, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise InputError(f"{where} is not well-formed XMP ({error.msg}).") from error
        self._rdf: Node = next(self._tree.iter(_qualified("rdf:RDF")), None)
        if self._rdf is None or self._tree.docinfo.doctype:
            raise InputError(f"{where} is XML, but not XMP.")
        self._has_declaration = data.startswith(b"<?xml")
        self._added: list[Node] = []

    def find(self, name: str) -> Node:
        """Return a top-level property, or None."""
        return self._rdf.find(f"rdf:Description/{name}", NAMESPACES)

    def add(self, name: str, *prefixes: str) -> Node:
        """Add a top-level property, which may use names with these prefixes."""
        about = _qualified("rdf:about")
        # All of a packet's descriptions must be about the same thing.
        subject = next((each.get(about) for each in self._rdf if each.get(about)), "")
        declared = {each: NAMESPACES[each] for each in (name.partition(":")[0], *prefixes)}
        self._added.append(description := add_child(self._rdf, "rdf:Description", declared))
        description.set(about, subject)
        return add_child(description, name)

    def to_bytes(self) -> bytes:
        """Return the packet in UTF-8."""
        for description in self._added:
            etree.indent(description, " ", level=2)
            description.tail = "\n "
        text = etree.tostring(self._tree, encoding="UTF-8", xml_declaration=self._has_declaration)
        return text + b"\n"


def add_child(parent: Node, name: str, declared: dict[str, str] | None = None) -> Node:
    """Append an element."""
    prefix = name.partition(":")[0]
    return etree.SubElement(
        parent, _qualified(name), nsmap=declared or {prefix: NAMESPACES[prefix]}
    )


def ensure_field(structure: Node, name: str) -> Node:
    """Return a field that is a structure or an array, and add it empty if need be."""
    node = field(structure, name)
    return add_child(_open_fields(structure), name) if node is None else node


def field(structure: Node, name: str) -> Node:
    """Return a field that is itself a structure or an array. None has no fields."""
    return None if structure is None else _fields(structure).find(name, NAMESPACES)


def text_of(structure: Node, name: str) -> str:
    """Return a simple field, or nothing."""
    if (node := field(structure, name)) is not None:
        return "".join(node.itertext()).strip()
    return "" if structure is None else _fields(structure).get(_qualified(name), "")


def set_text(structure: Node, name: str, text: str | None) -> None:
    """Replace a simple field, or delete it for None."""
    fields = _open_fields(structure)
    for node in fields.findall(name, NAMESPACES):
        fields.remove(node)
    if text is not None:
        add_child(fields, name).text = text


def _open_fields(structure: Node) -> Node:
    """Return where a structure's fields are added, having made elements of any attributes."""
    fields = _fields(structure)
    for key in list(fields.attrib):
        if etree.QName(key).namespace not in (None, NAMESPACES["rdf"], _XML):
            etree.SubElement(fields, key).text = fields.attrib.pop(key)
    if fields is structure:
        structure.set(_qualified("rdf:parseType"), "Resource")
    return fields


def items_of(array: Node) -> Iterator[Node]:
    """Yield the items of a property that is an array. None has none."""
    return iter(()) if array is None else array.iterfind("*/rdf:li", NAMESPACES)


def add_item(array: Node) -> Node:
    """Append an item to a property that is an array, or is empty."""
    if (bag := array.find("*")) is None:
        bag, text, array.text = add_child(array, "rdf:Bag"), (array.text or "").strip(), None
        # Some programs write an array of one as plain text.
        if text:
            add_child(bag, "rdf:li").text = text
    return add_child(bag, "rdf:li")


def _fields(structure: Node) -> Node:
    description = structure.find("rdf:Description", NAMESPACES)
    return structure if description is None else description


def _qualified(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"
