"""HTML for notebooks. Showing something never computes, and all text is escaped."""

from __future__ import annotations

from collections.abc import Iterable

_CELL = "text-align:left;padding:.15em .75em"


def escape(text: object) -> str:
    import html  # here, to keep `import girih` quick

    return html.escape(str(text))


def size(count: float) -> str:
    """A number of bytes, in decimal units."""
    power = min(5, (len(str(round(count))) - 1) // 3)
    return f"{count / 1000**power:.{1 if power else 0}f} {('B', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def facts(title: str, rows: Iterable[tuple[str, object]]) -> str:
    """A small table of names and values."""
    cells = (
        f'<tr><th style="{_CELL}">{escape(name)}</th><td style="{_CELL}">{escape(value)}</td></tr>'
        for name, value in rows
    )
    return (
        f'<table><caption style="{_CELL};white-space:nowrap"><b>{escape(title)}</b></caption>{"".join(cells)}</table>'
    )


def preformatted(text: str) -> str:
    return f'<pre style="white-space:pre-wrap">{escape(text)}</pre>'


def framed(page: str) -> str:
    """A whole page, whose styles must not reach the notebook."""
    style = "width:100%;height:32em;border:1px solid #8884;background:white;resize:vertical"
    return f'<iframe sandbox style="{style}" srcdoc="{escape(page)}"></iframe>'
