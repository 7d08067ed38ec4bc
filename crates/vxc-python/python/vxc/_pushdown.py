"""Predicates with exactly the meaning of pyarrow's expressions, nulls and NaN included."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from vxc._expression import Call, Constant, Field, Node, tree_of
from vxc._native import Column, Columns, Predicate

Term = TypeVar("Term")
Comparison = Callable[[Any, Any], Predicate]

# Predicates are walked by recursion, on threads with small stacks.
MAX_DEPTH = 64

_COMPARISONS: dict[str, Comparison] = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}
_MIRRORED = {
    "less": "greater",
    "less_equal": "greater_equal",
    "greater": "less",
    "greater_equal": "less_equal",
}
_CONNECTIVES = {"and_kleene": Predicate.all, "or_kleene": Predicate.any}


def translate_terms(
    terms: Iterable[Term], translate: Callable[[Term], Predicate], columns: Columns
) -> tuple[Predicate, bool]:
    """The `and` of the terms that a scan can apply, and whether those are all."""
    predicates, is_whole = [], True
    for term in terms:
        try:
            columns.check(predicate := translate(term))
            predicates.append(predicate)
        except (NotImplementedError, ValueError):
            is_whole = False
    return Predicate.all(predicates), is_whole


def from_pyarrow(filter: pc.Expression, columns: Columns) -> tuple[Predicate, bool]:
    """A predicate that holds wherever `filter` does, and whether it holds only there."""
    if not isinstance(filter, pc.Expression):
        raise TypeError(f"a filter is SQL text or a pyarrow expression, not {type(filter)}")
    if (tree := tree_of(filter)) is None:
        return Predicate.all([]), False
    terms = _operands(tree, "and_kleene")
    return translate_terms(terms, lambda term: _predicate(term, columns), columns)


def _operands(node: Node, function: str) -> Iterator[Node]:
    """The operands of a chain of calls to one function."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, Call) and node.function == function:
            pending.extend(reversed(node.arguments))
        else:
            yield node


def _predicate(node: Node, columns: Columns, depth: int = 0) -> Predicate:
    """Raises NotImplementedError if no predicate is known to mean the same."""
    if depth > MAX_DEPTH:
        raise NotImplementedError
    match node:
        case Constant(value) if pa.types.is_boolean(value.type) and not value.null_count:
            return Predicate.all([]) if value[0].as_py() else Predicate.any([])
        case Field(path):
            return _compare(columns.find(path), "equal", pa.array([True]))
        case Call("invert", [inner]):
            return ~_predicate(inner, columns, depth + 1)
        case Call(function) if join := _CONNECTIVES.get(function):
            operands = _operands(node, function)
            return join([_predicate(operand, columns, depth + 1) for operand in operands])
        case Call(function, [Field(path), Constant(value)]) if function in _COMPARISONS:
            return _compare(columns.find(path), function, value)
        case Call(function, [Constant(value), Field(path)]) if function in _COMPARISONS:
            return _compare(columns.find(path), _MIRRORED.get(function, function), value)
        case Call(function, [Field(path)], options):
            return _test(columns.find(path), function, options)
        # DuckDB's form of SQL's IN.
        case Call(
            "if_else",
            [
                Call("is_valid", [tested]),
                Call("is_in", [Field() as field], options),
                Constant(null),
            ],
        ) if field == tested and null.null_count:
            return _is_in(columns.find(field.path), options)
    raise NotImplementedError


def _compare(column: Column, function: str, value: pa.Array) -> Predicate:
    # A predicate takes NaN for the largest number, while pyarrow does not order it.
    if pa.types.is_floating(value.type) and pc.is_nan(value).true_count:
        raise NotImplementedError
    test = _COMPARISONS[function](column, _constants(value))
    if column.is_float and function.startswith("greater"):
        return Predicate.all([test, ~column.is_in(_constants(pa.array([math.nan])))])
    return test


def _test(column: Column, function: str, options: pa.StructScalar) -> Predicate:
    match function:
        case "is_valid":
            return ~column.is_null()
        case "is_null" if options is None or not options["nan_is_null"].as_py():
            return column.is_null()
        case "is_in":
            # pyarrow answers false for a null, where SQL answers null.
            return Predicate.all([~column.is_null(), _is_in(column, options)])
        case "starts_with" | "ends_with" | "match_substring" if not options["ignore_case"].as_py():
            text = options["pattern"].as_py()
            return column.contains(
                text, at_start=function == "starts_with", at_end=function == "ends_with"
            )
    raise NotImplementedError


def _is_in(column: Column, options: pa.StructScalar) -> Predicate:
    # pyarrow tells -0 from 0 in a set. Its null behaviours past 1 answer null for a null.
    if column.is_float or options["null_matching_behavior"].as_py() > 1:
        raise NotImplementedError
    return column.is_in(_constants(options["value_set"].values))


def _constants(values: pa.Array) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([values], ["value"])
