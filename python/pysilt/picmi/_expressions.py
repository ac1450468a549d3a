"""From PICMI's expressions, which follow Python or WarpX's parser, to a config's."""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ._options import UnsupportedError

OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Not: "!",
    ast.And: "&&",
    ast.Or: "||",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
UNARY = "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "tanh", "abs", "floor"
FUNCTIONS = {
    **{(name, 1): name + "({0})" for name in UNARY},
    **{(name, 2): name + "({0}, {1})" for name in ("atan2", "min", "max")},
    ("where", 3): "if({0}, {1}, {2})",
    ("fabs", 1): "abs({0})",
    ("ceil", 1): "(-floor(-{0}))",
    ("pow", 2): "({0}^{1})",
    ("sinh", 1): "((exp({0}) - exp(-{0}))/2)",
    ("cosh", 1): "((exp({0}) + exp(-{0}))/2)",
    ("atan", 1): "atan2({0}, 1)",
    ("asin", 1): "atan2({0}, sqrt(1 - {0}^2))",
    ("acos", 1): "atan2(sqrt(1 - {0}^2), {0})",
    ("heaviside", 2): "if({0} == 0, {1}, {0} > 0)",
}
NAMES = {
    **{name: name for name in ("x", "y", "z", "t", "pi", "c", "q_e", "m_e", "m_p", "mu0")},
    "clight": "c",
    "epsilon0": "eps0",
}


def translated(text: Any, parameters: Mapping[str, Any]) -> str:
    """A parameter is a number, or an expression that may use the others."""

    def part(node: ast.AST) -> str:
        match node:
            case ast.Constant(int() | float() as number):
                return repr(float(number))
            case ast.Name(name) if name in parameters:
                others = {key: value for key, value in parameters.items() if key != name}
                return translated(parameters[name], others)
            case ast.Name(name) if name in NAMES:
                return NAMES[name]
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return f"({OPERATORS[type(op)]}{part(operand)})"
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return f"({part(left)} {OPERATORS[type(op)]} {part(right)})"
            case ast.BoolOp(op, values):
                return f"({f' {OPERATORS[type(op)]} '.join(map(part, values))})"
            case ast.Compare(left, ops, rights) if all(type(op) in OPERATORS for op in ops):
                links = zip([left, *rights], ops, rights, strict=False)
                tests = (f"{part(a)} {OPERATORS[type(op)]} {part(b)}" for a, op, b in links)
                return f"({' && '.join(tests)})"
            case ast.Call(ast.Name(name), operands, []) if (name, len(operands)) in FUNCTIONS:
                return FUNCTIONS[name, len(operands)].format(*map(part, operands))
        raise UnsupportedError(f"Silt lacks {ast.unparse(node)!r} in the expression {text!r}")

    source = re.sub(r"\bif\s*\(", "where(", str(text).strip().replace("^", "**"))
    try:
        return part(ast.parse(source, mode="eval").body)
    except SyntaxError as problem:
        raise ValueError(f"the expression {text!r} cannot be read: {problem.msg}") from None


def within(value: str, names: str, lower: Sequence[Any], upper: Sequence[Any]) -> str:
    """0 beyond the bounds of those variables, any of which may be None."""
    tests = [
        f"{name} {relation} {float(bound)!r}"
        for relation, bounds in ((">=", lower), ("<=", upper))
        for name, bound in zip(names, bounds, strict=True)
        if bound is not None
    ]
    return f"if({' && '.join(tests)}, {value}, 0)" if tests else value
