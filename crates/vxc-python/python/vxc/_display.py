"""What a prompt or a notebook shows of a dataset. Nothing is read for it."""

from html import escape

from vxc._rows import Rows

_MAX_SOURCES = 3
_MAX_COLUMNS = 100


def as_text(rows: Rows) -> str:
    columns = [f"  {name}: {type_name}" for name, type_name in _columns(rows)]
    return "\n".join([_title(rows), _summary(rows), *columns])


def as_html(rows: Rows) -> str:
    body = "".join(
        f"<tr><td>{escape(name)}</td><td>{escape(type_name)}</td></tr>"
        for name, type_name in _columns(rows)
    )
    return (
        f"<div><p><b>{escape(_title(rows))}</b><br>{escape(_summary(rows))}</p><table>"
        f"<thead><tr><th>column</th><th>type</th></tr></thead><tbody>{body}</tbody></table></div>"
    )


def _title(rows: Rows) -> str:
    sources = [str(source) for source in rows.files.sources] or rows.files.files()
    shown = ", ".join(map(_printable, sources[:_MAX_SOURCES]))
    more = len(sources) - _MAX_SOURCES
    return f"vxc.Dataset of {shown}" + (f" and {more:,} more" if more > 0 else "")


def _summary(rows: Rows) -> str:
    version = rows.files.version()
    facts = [
        "" if version is None else f"version {version}",
        _counted(rows.files.rows(), "row") + (" before its filter" if rows.filters else ""),
        _counted(len(rows.files.files()), "file"),
        "" if rows.wide == "keep" else f"wide={rows.wide!r}",
    ]
    return ", ".join(filter(None, facts))


def _columns(rows: Rows) -> list[tuple[str, str]]:
    columns = list(zip(rows.files.column_names, rows.files.type_names(), strict=True))
    shown = [(_printable(name), _printable(of)) for name, of in columns[:_MAX_COLUMNS]]
    more = len(columns) - _MAX_COLUMNS
    return [*shown, ("…", _counted(more, "more column"))] if more > 0 else shown


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _printable(text: str) -> str:
    """A terminal would obey control characters."""
    return text if text.isprintable() else repr(text)
