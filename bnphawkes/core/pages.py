"""The frame of a report: one HTML file that needs nothing else, and runs no script.

Each function returns `Markup`, and escapes whatever it is given that is not `Markup` already.
"""

import base64
import os
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

import pandas as pd
from markupsafe import Markup, escape
from matplotlib.axes import Axes

from bnphawkes.core.display import printable, readable
from bnphawkes.core.figures import render
from bnphawkes.core.files import write_bytes

_PAGE = Markup("""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<header><h1>{title}</h1>{lead}<nav>{links}</nav></header>
<main>{sections}</main>
</body>
</html>
""")


def write_page(
    path: str | os.PathLike[str], title: str, lead: Iterable[Markup], sections: Mapping[str, Iterable[Markup]]
) -> None:
    """Write a page with `lead` under its title, links to the sections, and then the sections by heading."""
    page = _PAGE.format(
        title=printable(title),
        style=Markup(files(__package__).joinpath("page.css").read_text("utf-8")),
        lead=joined(lead),
        links=joined(Markup('<a href="#s{}">{}</a>').format(*entry) for entry in enumerate(sections)),
        sections=joined(
            Markup('<section id="s{}"><h2>{}</h2>{}</section>').format(index, heading, joined(parts))
            for index, (heading, parts) in enumerate(sections.items())
        ),
    )
    write_bytes(page.encode(), path)


def joined(parts: Iterable[str]) -> Markup:
    return Markup("\n").join(parts)


def element(tag: str, content: Any, style: str = "") -> Markup:
    """`content` inside a tag, whose class in the style sheet is `style`."""
    inside = content if isinstance(content, Markup) else escape(readable(content))
    attribute = f' class="{escape(style)}"' if style else ""
    # `Markup.format` is slow, and a report has thousands of cells.
    return Markup(f"<{escape(tag)}{attribute}>{inside}</{escape(tag)}>")


def note(text: str) -> Markup:
    return element("p", text, "note")


def facts(values: Mapping[str, Any]) -> Markup:
    """A row of headline figures."""
    pairs = (element("div", element("dt", name) + element("dd", value)) for name, value in values.items())
    return element("dl", joined(pairs))


def table(frame: pd.DataFrame, style: str = "") -> Markup:
    """The columns of a frame. A long table scrolls beneath its header."""
    styles = ["number" if dtype.kind in "iuf" else "" for dtype in frame.infer_objects().dtypes]

    def row(tag: str, cells: Iterable[Any]) -> Markup:
        return element("tr", joined(element(tag, *cell) for cell in zip(cells, styles, strict=True)))

    head = element("thead", row("th", (str(name).replace("_", " ") for name in frame.columns)))
    body = element("tbody", joined(row("td", cells) for cells in frame.itertuples(index=False)))
    return element("div", element("table", head + body, style), "scroll")


def figure(ax: Axes, caption: str) -> Markup:
    """The figure of `ax`, which is then closed."""
    image = base64.b64encode(render(ax, "svg")).decode()
    layout = (
        '<figure><img alt="{1}" src="data:image/svg+xml;base64,{0}"><figcaption>{1}</figcaption></figure>'
    )
    return Markup(layout).format(image, caption)
