"""Spells pyarrow expressions as SQL with exactly the same meaning, nulls and NaN included."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from vxc._expression import Call, Constant, Field, Node

_COMPARISONS = {
    "equal": "=",
    "not_equal": "<>",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_CONNECTIVES = {"and_kleene": "and", "or_kleene": "or"}
_PATTERNS = {"starts_with": "{}%", "ends_with": "%{}", "match_substring": "%{}%"}


class NoSpellingError(Exception):
    """No SQL is known to mean the same."""


def terms(node: Node, function: str = "and_kleene") -> Iterator[Node]:
    """The operands of a chain of calls to one function, which is `and` by default."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, Call) and node.function == function:
            pending.extend(reversed(node.arguments))
        else:
            yield node


@dataclass(frozen=True)
class Speller:
    """Spells expressions over `shown` for a scan of `stored`, whose wide columns may differ."""

    stored: pa.Schema
    shown: pa.Schema

    def spell(self, node: Node) -> str:
        """The SQL of a boolean expression. Raises `NoSpellingError` if there is none."""
        match node:
            case Constant(value) if pa.types.is_boolean(value.type) and value.is_valid:
                return str(value.as_py())
            case Field():
                return self._compare(node, "=", pa.scalar(True))
            case Call("invert", (inner,)):
                return f"not ({self.spell(inner)})"
            case Call(function) if function in _CONNECTIVES:
                operands = (f"({self.spell(term)})" for term in terms(node, function))
                return f" {_CONNECTIVES[function]} ".join(operands)
            case Call(function, (Field() as field, Constant(value))) if function in _COMPARISONS:
                return self._compare(field, _COMPARISONS[function], value)
            case Call(function, (Constant(value), Field() as field)) if function in _COMPARISONS:
                return self._compare(field, _MIRRORED[_COMPARISONS[function]], value)
            case Call("is_valid", (Field() as field,)):
                return f"{self._name(field)} is not null"
            case Call("is_null", (Field() as field,), options):
                if options is None or not options["nan_is_null"].as_py():
                    return f"{self._name(field)} is null"
            case Call("is_in", (Field() as field,), options):
                # pyarrow answers false for a null, where SQL answers null.
                return f"{self._name(field)} is not null and {self._in(field, options)}"
            case Call(
                "if_else",
                (Call("is_valid", (tested,)), Call("is_in", (Field() as field,), options), other),
            ) if tested == field and isinstance(other, Constant) and not other.value.is_valid:
                return self._in(field, options)
            case Call(function, (Field() as field,), options) if function in _PATTERNS:
                return self._like(field, _PATTERNS[function], options)
        raise NoSpellingError

    def _compare(self, field: Field, symbol: str, value: pa.Scalar) -> str:
        name, column = self._name(field), self._type(field)
        test = f"{name} {symbol} {_constant(value, column)}"
        # In our SQL NaN is the largest number, while pyarrow does not order it.
        if pa.types.is_floating(column) and symbol in (">", ">="):
            return f"{test} and {name} <> 'NaN'"
        return test

    def _in(self, field: Field, options: pa.StructScalar) -> str:
        column = self._type(field)
        # pyarrow tells -0 from 0 in a set. Its null behaviours past 1 answer null for a null.
        if pa.types.is_floating(column) or options["null_matching_behavior"].as_py() > 1:
            raise NoSpellingError
        values = (_constant(value, column) for value in options["value_set"].values)
        return f"{self._name(field)} in ({', '.join(values)})"

    def _like(self, field: Field, pattern: str, options: pa.StructScalar) -> str:
        if options["ignore_case"].as_py() or _kind(self._type(field)) != "text":
            raise NoSpellingError
        literal = re.sub(r"[%_\\]", r"\\\g<0>", options["pattern"].as_py())
        return f"{self._name(field)} like {_text(pattern.format(literal))}"

    def _name(self, field: Field) -> str:
        _type_at(self.stored, field.path)
        name = ".".join(field.path)
        if len(field.path) > 1 and (
            name in self.stored.names or any("." in part for part in field.path)
        ):
            raise NoSpellingError
        return '"' + name.replace('"', '""') + '"'

    def _type(self, field: Field) -> pa.DataType:
        stored, shown = _type_at(self.stored, field.path), _type_at(self.shown, field.path)
        if _kind(stored) != _kind(shown):
            raise NoSpellingError
        return stored


def _type_at(schema: pa.Schema, path: tuple[str, ...]) -> pa.DataType:
    found = pa.struct(schema)
    for name in path:
        if not pa.types.is_struct(found) or (index := found.get_field_index(name)) < 0:
            raise NoSpellingError
        found = found.field(index).type
    return found.value_type if pa.types.is_dictionary(found) else found


def _kind(of: pa.DataType) -> str | None:
    """Types of one kind compare by value, in pyarrow as in our SQL."""
    if pa.types.is_integer(of) or pa.types.is_decimal(of):
        return "number"
    if of in (pa.float32(), pa.float64()):
        return "float"
    if of in (pa.string(), pa.large_string(), pa.string_view()):
        return "text"
    if of in (pa.binary(), pa.large_binary(), pa.binary_view()):
        return "bytes"
    if pa.types.is_fixed_size_binary(of):
        return "bytes"
    if pa.types.is_timestamp(of):
        return "instant" if of.tz else "timestamp"
    if pa.types.is_time(of):
        return "time"
    return {pa.date32(): "date", pa.bool_(): "bool"}.get(of)


def _constant(value: pa.Scalar, column: pa.DataType) -> str:
    kind = _kind(column)
    if not value.is_valid or _kind(value.type) != kind:
        raise NoSpellingError
    match kind:
        case "number" | "bool":
            return str(value.as_py())
        case "text":
            return _text(value.as_py())
        case "bytes" if len(value.as_py()) == _fixed_size(column, otherwise=len(value.as_py())):
            return f"0x{value.as_py().hex()}"
        # Our SQL rounds a constant to the column's type, so it must be a value of that type.
        case "float" if math.isfinite(value.as_py()):
            if pa.scalar(value.as_py(), column).as_py() == value.as_py():
                return repr(value.as_py())
        case "date" | "time" | "timestamp":
            return _text(value.cast(pa.string()).as_py())
        case "instant":
            in_utc = pa.scalar(value.value, pa.timestamp(value.type.unit))
            return _text(f"{in_utc.cast(pa.string()).as_py()}+00:00")
    raise NoSpellingError


def _fixed_size(column: pa.DataType, otherwise: int) -> int:
    return column.byte_width if pa.types.is_fixed_size_binary(column) else otherwise


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
