"""Strict checks of JSON against the SDKs' request types, which the SDKs do not enforce."""

import collections.abc
import types
import typing
from typing import Any

import typing_extensions as extensions


def problem(value: Any, kind: Any, at: str = "body") -> str | None:
    """Why `value` is not of the type `kind`. A key that the type lacks is a problem too."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (extensions.Required, extensions.NotRequired, typing.Annotated):
        return problem(value, arguments[0], at)
    if origin in (typing.Union, types.UnionType):
        problems = [problem(value, option, at) for option in arguments]
        return None if None in problems else max(problems, key=lambda text: text.count("."))
    if extensions.is_typeddict(kind):
        return table_problem(value, kind, at)
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        if not isinstance(value, list):
            return f"{at} is no list"
        problems = (problem(item, arguments[0], f"{at}.{n}") for n, item in enumerate(value))
        return next(filter(None, problems), None)
    if origin in (typing.Literal, extensions.Literal):
        fits = value in arguments
    else:
        plain = origin or kind
        fits = plain in (object, Any) or (plain in BASIC and isinstance(value, plain))
    return None if fits else f"{at} cannot be {value!r:.60}"


BASIC = (str, int, float, bool, dict, type(None))


def table_problem(value: Any, kind: Any, at: str) -> str | None:
    if not isinstance(value, dict):
        return f"{at} is no object"
    fields = extensions.get_type_hints(kind, include_extras=True)
    for name, field in fields.items():
        if typing.get_origin(field) is extensions.Required and name not in value:
            return f"{at} lacks {name}"
    for name, item in value.items():
        found = problem(item, fields[name], f"{at}.{name}") if name in fields else None
        if found or name not in fields:
            return found or f"{at}.{name} is unknown"
    return None


def require(value: Any, kind: Any) -> None:
    if found := problem(value, kind):
        raise ValueError(found)


def require_portable(schema: dict, is_local: bool = False) -> None:
    """What every provider's structured output takes: closed objects, no optional key, no bound.

    A local server also takes a bound on a list.
    """
    known = {"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf"}
    if unknown := set(schema) - known - {"description"} - ({"maxItems"} if is_local else set()):
        raise ValueError(f"a schema uses {unknown}")
    properties = schema.get("properties", {})
    is_closed = schema.get("additionalProperties") is False
    if properties and not (is_closed and set(schema["required"]) == set(properties)):
        raise ValueError(f"the object with {list(properties)} is open or has optional keys")
    items = [schema["items"]] if "items" in schema else []
    for inner in [*properties.values(), *schema.get("anyOf", []), *items]:
        require_portable(inner, is_local)
