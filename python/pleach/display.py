"""Texts that Jupyter shows as pictures and as highlighted code."""

from __future__ import annotations

import base64
from typing import Any


class Code(str):
    """Source code."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        # IPython, which alone calls this, depends on Pygments.
        from pygments import highlight
        from pygments.formatters import HtmlFormatter
        from pygments.lexers import CppLexer

        return str(highlight(self, CppLexer(), HtmlFormatter(noclasses=True, nobackground=True)))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


class Figure(str):
    """A picture, as the text of an SVG file."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        # As an image, a figure keeps its styles and ids apart from those of the page.
        return f'<img src="data:image/svg+xml;base64,{base64.b64encode(self.encode()).decode()}">'

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text("<pleach.Figure>")
