"""Tables as LaTeX that needs no package and compiles on any engine. No text is taken as a command."""

import re
import unicodedata
from collections.abc import Iterable

from gullible.printable import printable
from gullible.report.page import cell_parts
from gullible.studies.figures import Cell, Table

_SYMBOLS = {symbol: f"\\{symbol}" for symbol in "&%#_{}"} | {
    "$": r"$\$$",  # as text, it would need a font that a small installation lacks
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",  # bare, it is a closing quote, or a shorthand of babel's
}
_JOINING = re.compile(r"[`'[*]|-(?=-)")  # these form ligatures, or an argument of the `\\` before
_KNOWN = "\xa1\xbf\xc6\xd8\xdf\xe6\xf8\u0131\u0141\u0142\u0152\u0153\u2013\u2014\u2018\u2019\u201c\u201d\u2026"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
# pdfLaTeX stops at a character that it has no font for, so there its code point is shown instead.
_FALLBACK = r"\providecommand{\unicodeor}[2]{\ifdefined\Umathchar#1\else[U+#2]\fi}"
_LONGEST_LINE, _LONGEST_CELL = 40, 2000  # characters; TeX cannot measure a box of any height


def _character(character: str) -> str:
    if character.isascii():
        return _SYMBOLS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    is_accented = character < "\u0180" and letter.isascii() and marks and marks[0] in _ACCENTS
    if is_accented or character in _KNOWN:
        return character
    shown = character if character.isprintable() and character != "\ufffd" else ""
    return rf"\unicodeor{{{shown}}}{{{ord(character):04X}}}"


def latex_text(text: str) -> str:
    line = unicodedata.normalize("NFC", " ".join(printable(text).split()))
    line = line if len(line) <= _LONGEST_CELL else line[:_LONGEST_CELL] + "..."
    return _JOINING.sub(r"{\g<0>}", "".join(map(_character, line)))


def _cell(cell: Cell) -> str:
    main, *more = map(latex_text, cell_parts(cell))
    return main + "".join(rf" {{\scriptsize({part})}}" for part in more)


def _alignment(cells: Iterable[Cell]) -> str:
    texts = [cell for cell in cells if type(cell) is str]
    if any(len(text) > _LONGEST_LINE for text in texts):
        return r"p{0.3\linewidth}"
    return "l" if texts else "r"


def latex_table(table: Table) -> str:
    """A float to `\\input`."""
    alignments = [
        _alignment(row[n] for row in table.rows if n < len(row)) for n in range(len(table.columns))
    ]
    head, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in [table.columns, *table.rows])
    body = [
        r"\centering\small",
        rf"\caption{{{latex_text('. '.join(filter(None, [table.title, table.note])))}}}",
        rf"\begin{{tabular}}{{{''.join(alignments)}}}",
        *(r"\hline", head, r"\hline", *rows, r"\hline"),
        r"\end{tabular}",
    ]
    fallback = [_FALLBACK] if any(r"\unicodeor" in line for line in body) else []
    return "\n".join([*fallback, r"\begin{table}[htbp]", *body, r"\end{table}", ""])


def latex_document(tables: Iterable[Table]) -> str:
    """The tables as a document that compiles as it is."""
    pages = "\\clearpage\n".join(map(latex_table, tables))
    return (
        "\\documentclass{article}\n\\usepackage[landscape,margin=15mm]{geometry}\n"
        f"\\begin{{document}}\n{pages}\\end{{document}}\n"
    )
