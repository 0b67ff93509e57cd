"""Text and HTML for prompts and notebooks. Showing something never computes, and all text in HTML is escaped."""

from __future__ import annotations

from collections.abc import Iterable

_CELL = "text-align:left;padding:.15em .75em"
# Jupyter would otherwise typeset whatever a name has between dollar signs.
_NO_MATHS = 'class="tex2jax_ignore mathjax_ignore"'
# A report's own heading and totals would only repeat the line above its frame.
_COMPACT = "body{margin:0 auto;font-size:13px}h1,h1+table{display:none}h2{font-size:1.1em}td+td{white-space:nowrap}"


class Text(str):
    """A string that shows as its lines, and not in quotes."""

    def __repr__(self) -> str:
        return str(self)


def facts(title: str, rows: Iterable[tuple[str, object]]) -> str:
    """A small table of names and values."""
    cells = "".join(
        f'<tr><th style="{_CELL}">{_escaped(name)}</th><td style="{_CELL}">{_escaped(value)}</td></tr>'
        for name, value in rows
    )
    return f'<div {_NO_MATHS}><b>{_escaped(title)}</b><table style="margin-left:0">{cells}</table></div>'


def preformatted(text: str) -> str:
    """A long text scrolls."""
    style = "font-family:monospace;font-size:13px;white-space:pre;margin:0;max-height:40em;overflow:auto"
    return f'<pre style="{style}">{_escaped(text)}</pre>'


def framed(page: str, lines: int) -> str:
    """A whole page, whose styles must not reach the notebook. A frame cannot take its height from its content."""
    style = f"box-sizing:border-box;width:100%;height:{min(29 * lines, 900)}px;border:1px solid #8884;background:white"
    compact = page.replace("</head>", f"<style>{_COMPACT}</style></head>", 1)
    return f'<iframe sandbox title="Girih run" style="{style}" srcdoc="{_escaped(compact)}"></iframe>'


def _escaped(text: object) -> str:
    import html  # here, to keep `import girih` quick

    return html.escape(str(text))
