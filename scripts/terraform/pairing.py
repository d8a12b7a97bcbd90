"""Pairs an SDK's tokens and properties with a provider's types and attributes."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from exceptions import RENAMED, TYPES
from schema import Type
from sdk import Properties, Sdk, Shape

Path = tuple[str, ...]
SCALAR_FLAGS = {"number": "n", "bool": "b", "string": "t"}


def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(it[:1].upper() + it[1:] for it in rest)


def plain(name: str) -> str:
    return name.replace("_", "").lower()


def stem(name: str) -> str:
    """What a name and its plural have in common."""
    return re.sub(r"(ies|y|[es]+)$", "", plain(name))


def by_rule(package: str, token: str, types: dict[str, Type]) -> str | None:
    """The type whose name is the token's, or the one that `exceptions` gives."""
    if token in TYPES:
        return f"{package}_{TYPES[token]}"
    module, name = token.split(":")
    name = name.removeprefix("get")
    wanted = [module + name] + ([name] if module in ("ec2", "index") else [])
    names = {plain(it.removeprefix(f"{package}_")): it for it in types} | {
        plain(it): it for it in types
    }
    return next((names[plain(it)] for it in wanted if plain(it) in names), None)


def likeness(properties: Properties, of: Type) -> float:
    """From 0 to 1: how many of their properties the two share."""
    ours, theirs = (
        {stem(it) for it in side} - {"id", "timeout"} for side in (properties, of.fields)
    )
    return len(ours & theirs) / (len(ours | theirs) or 1)


def by_likeness(token: str, properties: Properties, types: dict[str, Type]) -> str:
    """The type that is most like a token which no rule places."""
    likes = {name: likeness(properties, it) for name, it in types.items()}
    best, wanted = max(likes.values()), plain(token.replace(":get", "").replace(":", ""))
    close = [name for name, it in likes.items() if it >= best - 0.1]
    return max(close, key=lambda it: SequenceMatcher(None, wanted, plain(it)[3:]).ratio())


def names_of(type_name: str, of: Type, properties: Properties) -> dict[str, str]:
    """The property of each attribute that has one."""
    pairs: dict[str, str] = {}
    renamed = RENAMED.get(type_name, {})
    for agrees in (
        lambda attribute, name: renamed.get(attribute) == name,
        lambda attribute, name: (
            of.fields[attribute].kind == "list"
            and name == camel(attribute) + "s"
            and f"{attribute}s" not in of.fields
        ),
        lambda attribute, name: plain(attribute) == plain(name),
        lambda attribute, name: (
            of.fields[attribute].kind == "list" and stem(attribute) == stem(name)
        ),
    ):
        for attribute in (it for it in of.fields if it not in pairs):
            free = (it for it in properties if agrees(attribute, it) and it not in pairs.values())
            if name := next(free, None):
                pairs[attribute] = name
    return pairs


def entry(attribute: str, of: Type, name: str, shape: Shape) -> str:
    """How a property departs from the default, in the table's notation."""
    flags, is_single = "", of.kind == "list" and shape.kind not in ("list", "other")
    if of.kind == "list" and is_single != of.at_most_one:
        flags += "1" if is_single else "*"
    while of.element:
        of = of.element
    while shape.element:
        shape = shape.element
    if of.kind != shape.kind and of.kind in SCALAR_FLAGS and shape.kind in SCALAR_FLAGS:
        flags += SCALAR_FLAGS[shape.kind]
    if name == camel(attribute) + "s":
        return f":s{flags}"
    return (f"={name}" if name != camel(attribute) else "") + (f":{flags}" if flags else "")


@dataclass
class Pairing:
    """One token's properties, nested ones included."""

    entries: dict[Path, str] = field(default_factory=dict)
    unpaired: list[str] = field(default_factory=list)

    def walk(self, sdk: Sdk, type_name: str, of: Type, properties: Properties, at: Path) -> None:
        pairs = names_of(type_name, of, properties)
        self.unpaired += [".".join((*at, it)) for it in properties if it not in pairs.values()]
        for attribute, name in pairs.items():
            inner, path = of.fields[attribute], (*at, attribute)
            self.entries[path] = entry(attribute, inner, name, properties[name][0])
            while inner.element:
                inner = inner.element
            if inner.fields:
                self.walk(sdk, type_name, inner, sdk.inside(properties[name]), path)

    def words(self) -> list[str]:
        """The fewest entries that say it all: by name, by parent and name, or by whole path."""
        by_name: dict[str, dict[Path, str]] = defaultdict(dict)
        for path, it in self.entries.items():
            by_name[path[-1]][path] = it
        words = set()
        for name, places in by_name.items():
            usual = Counter(sorted(places.values())).most_common(1)[0][0]
            words |= {name + usual} if usual else set()
            for path, it in places.items():
                if it == usual:
                    continue
                alike = {other for at, other in places.items() if at[-2:] == path[-2:]}
                is_enough = len(path) > 1 and alike == {it}
                words.add(".".join(path[-2:] if is_enough else ("", *path)) + it)
        return sorted(words)


def pair(sdk: Sdk, type_name: str, of: Type, properties: Properties) -> Pairing:
    pairing = Pairing()
    pairing.walk(sdk, type_name, of, properties, ())
    return pairing
