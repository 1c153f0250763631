"""What jedi says each name on some lines refers to."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jedi
import parso

ANNOTATED = {"tfpdef", "annassign", "funcdef", "trailer", "subscriptlist"}


def uses(root: Path, added: dict[str, list[int]]) -> list[dict[str, Any]]:
    """Each use has its place, its name and its declarations, which are None if jedi knows none."""
    project = jedi.Project(root)
    environment = jedi.InterpreterEnvironment()
    found = []
    for path, lines in added.items():
        source = (root / path).read_text(errors="replace")
        script = jedi.Script(source, path=root / path, project=project, environment=environment)
        for leaf in leaves(parso.parse(source), set(lines)):
            place = {"path": path, "line": leaf.line}
            if leaf.type == "string" and leaf.parent.type in ANNOTATED:
                # jedi does not go to a definition from inside a quoted annotation.
                names = re.findall(r"\b[A-Z]\w*", leaf.value)
                found += [{**place, "name": name, "declarations": None} for name in names]
            elif leaf.type == "name" and is_use(leaf):
                declared = declarations(script, leaf, root)
                found.append({**place, "name": leaf.value, "declarations": declared})
    return found


def leaves(module: Any, lines: set[int]) -> Iterator[Any]:
    leaf = module.get_first_leaf()
    while leaf is not None:
        if leaf.line in lines:
            yield leaf
        leaf = leaf.get_next_leaf()


def is_use(leaf: Any) -> bool:
    if leaf.parent.type == "argument" and leaf.get_next_leaf() == "=":
        return False
    definition = leaf.get_definition()
    return definition is None or definition.type == "import_from" or leaf.parent.type == "trailer"


def declarations(script: jedi.Script, leaf: Any, root: Path) -> list[dict[str, Any]] | None:
    try:
        names = script.goto(leaf.line, leaf.column, follow_imports=True)
    except Exception:  # jedi fails on some valid code, which then counts as unresolved.
        return None
    # For `self.size = 1` jedi gives the assignment itself, and not where the field began.
    own = (script.path, leaf.line, leaf.column)
    names = [name for name in names if (name.module_path, name.line, name.column) != own]
    if not names:
        return None
    return [
        {
            "path": name.module_path.relative_to(root).as_posix(),
            "line": name.line,
            "name": name.name,
            "kind": kind(name),
            "owner": owner(name),
        }
        for name in names
        if name.module_path and name.module_path.is_relative_to(root) and name.line
    ]


def kind(name: Any) -> str:
    if name.type in ("module", "namespace", "param"):
        return "left out"
    is_data = name.type in ("statement", "instance")
    if is_data and name.get_line_code()[: name.column].endswith("."):
        return "field"
    around = name.parent().type
    if around == "function":
        return "left out"
    return "field" if is_data and around != "module" else "declaration"


def owner(name: Any) -> str | None:
    """The class of a field."""
    around = name.parent() if kind(name) == "field" else None
    while around is not None and around.type != "class":
        around = around.parent()
    return around and around.name
