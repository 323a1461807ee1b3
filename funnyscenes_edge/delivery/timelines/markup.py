"""Element helpers for the two XML formats."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement


def add_element(parent: Element, tag: str, /, **attributes: object) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})


def add_children(element: Element, /, **children: object) -> Element:
    for tag, text in children.items():
        SubElement(element, tag).text = str(text)
    return element


def serialize_document(root: Element) -> bytes:
    ElementTree.indent(root)
    prologue = f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE {root.tag}>\n'
    return f"{prologue}{ElementTree.tostring(root, 'unicode')}\n".encode()
