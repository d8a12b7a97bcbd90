"""Reads tokens, property names and shapes from the source of a published Python SDK."""

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path

DOCSTRING = re.compile(r'""".*?"""', re.DOTALL)
RESOURCE = re.compile(r"super\((\w+), __self__\)\.__init__\(\s*'([^']+)'")
FUNCTION = re.compile(r"pulumi\.runtime\.invoke\('([^']+)'.*typ=(\w+)")
ARGUMENT = re.compile(r"__args__\['(\w+)'\] = (\w+)")
SCALARS = {"str": "string", "int": "number", "float": "number", "bool": "bool"}


@dataclass(frozen=True)
class Shape:
    """A property's type. An object names its class; `other` is anything else."""

    kind: str
    element: "Shape | None" = None
    name: str = ""


Properties = dict[str, list[Shape]]
"""Each property with its shapes: as an output first, then as an input."""


@dataclass
class Sdk:
    """Tokens are `module:Name`, and classes `folder.Name`."""

    version: str
    settings: Properties = field(default_factory=dict)
    resources: dict[str, Properties] = field(default_factory=dict)
    functions: dict[str, Properties] = field(default_factory=dict)
    classes: dict[str, Properties] = field(default_factory=dict)

    def inside(self, shapes: list[Shape]) -> Properties:
        """The properties of the objects that `shapes` are, or hold."""
        names = []
        for shape in shapes:
            while shape.element:
                shape = shape.element
            names.append(shape.name)
        return merged(*(self.classes.get(name, {}) for name in names))


def merged(*parts: Properties) -> Properties:
    whole: Properties = {}
    for part in parts:
        for name, shapes in part.items():
            whole.setdefault(name, []).extend(shapes)
    return whole


def shape_of(node: ast.expr | None, folder: str) -> Shape:
    if isinstance(node, ast.Constant):
        return Shape("object", name=f"{folder}.{str(node.value).removeprefix('outputs.')}")
    if not isinstance(node, ast.Subscript):
        return Shape(SCALARS.get(ast.unparse(node).split(".")[-1], "other") if node else "other")
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    match ast.unparse(node.value):
        case "Sequence":
            return Shape("list", shape_of(parts[0], folder))
        case "Mapping":
            return Shape("map", shape_of(parts[1], folder))
        case _:
            return shape_of(parts[0], folder)


def getters(definition: ast.ClassDef, folder: str) -> Properties:
    found = {}
    for method in definition.body:
        if not isinstance(method, ast.FunctionDef):
            continue
        for decorator in map(ast.unparse, method.decorator_list):
            if decorator.startswith("pulumi.getter"):
                name = decorator.split("'")[1] if "'" in decorator else method.name
                found[name] = [shape_of(method.returns, folder)]
    return found


def short(token: str) -> str:
    _, module, name = token.split(":")
    return f"{module.split('/')[0]}:{name}"


def add_file(sdk: Sdk, path: Path, folder: str) -> None:
    text = DOCSTRING.sub('""', path.read_text())
    body = ast.parse(text).body
    classes = {it.name: getters(it, folder) for it in body if isinstance(it, ast.ClassDef)}
    if resource := RESOURCE.search(text):
        name, token = resource.groups()
        properties = merged(classes[name], classes.get(f"{name}Args", {}))
        properties = merged(properties, classes.get(f"{name}InitArgs", {}))
        if ":" in token:
            sdk.resources[short(token)] = properties
        else:
            sdk.settings = properties
    elif function := FUNCTION.search(text):
        definition = next(it for it in body if isinstance(it, ast.FunctionDef))
        shapes = {it.arg: shape_of(it.annotation, folder) for it in definition.args.args}
        arguments = {name: [shapes[local]] for name, local in ARGUMENT.findall(text)}
        sdk.functions[short(function[1])] = merged(classes[function[2]], arguments)
    else:
        sdk.classes.update({f"{folder}.{name}": it for name, it in classes.items()})


def read(package: Path) -> Sdk:
    """`package` is the folder of a package such as `pulumi_aws`."""
    installed = next(package.parent.glob(f"{package.name}-*.dist-info"))
    sdk = Sdk(installed.stem.split("-")[1])
    for path in sorted(package.rglob("*.py")):
        add_file(sdk, path, path.parent.name)
    return sdk
