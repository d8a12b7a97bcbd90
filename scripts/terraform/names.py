#!/usr/bin/env python3
"""Writes the tables in crates/terraform/names, and prints how much of each SDK they cover.

    pip install grpcio grpcio-reflection
    pip install --no-deps --target sdk7 pulumi-aws==7.31.0   # and likewise the others
    scripts/terraform/names.py aws <provider> sdk7/pulumi_aws \\
        --older sdk6/pulumi_aws sdk5/pulumi_aws --newer newest/pulumi_aws

The first SDK must be the one that was generated from this very provider: only then does every
token have a type, so that likeness can place those that no rule does. `--verbose` lists these
pairs, to be checked by eye, and every property that has no attribute.

crates/terraform/src/names.rs describes the format.
"""

import argparse
from dataclasses import dataclass, field
from pathlib import Path

import pairing
import schema
import sdk

TABLES = Path(__file__).resolve().parents[2] / "crates/terraform/names"
CORE = ("ec2", "iam", "eks", "route53", "acm", "lb", "ecr", "autoscaling", "s3", "kms", "efs")
# Their few types nest so deeply that they would outweigh all others in a count of properties.
UNCOUNTED = ("wafv2", "quicksight")


@dataclass
class Table:
    """The lines for one SDK, and what they leave out."""

    lines: dict[str, str] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)
    lost_tokens: list[str] = field(default_factory=list)
    lost_properties: list[str] = field(default_factory=list)
    properties: int = 0

    def add(self, token: str, type_name: str, paired: pairing.Pairing) -> None:
        self.lines[token] = " ".join([type_name, *paired.words()])
        if token.split(":")[0] not in UNCOUNTED:
            # The bridge gives every function's result an `id`, and so does plumb.
            lost = [it for it in paired.unpaired if it != "id"]
            self.lost_properties += [f"{token}.{it}" for it in lost]
            self.properties += len(paired.entries) + len(lost)


def tabulate(package: str, has: schema.Schema, wants: sdk.Sdk, matching: Table | None) -> Table:
    table = Table()
    table.add("provider", "provider", pairing.pair(wants, "", has.settings, wants.settings))
    for tokens, types in ((wants.resources, has.resources), (wants.functions, has.functions)):
        for token, properties in tokens.items():
            if matching and token in matching.lines:
                name: str | None = matching.lines[token].split()[0]
            else:
                name = pairing.by_rule(package, token, types)
            if not name and not matching:
                name = pairing.by_likeness(token, properties, types)
                table.guessed.append(
                    f"{token} {name} {pairing.likeness(properties, types[name]):.2f}"
                )
            if name:
                table.add(token, name, pairing.pair(wants, name, types[name], properties))
            else:
                table.lost_tokens.append(token)
    return table


def report(wants: sdk.Sdk, table: Table, verbose: bool) -> None:
    def share(what: str, whole: int, lost: int) -> None:
        print(f"  {what}: {whole - lost} of {whole} ({(whole - lost) / (whole or 1):.2%})")

    print(f"SDK {wants.version}")
    for what, tokens in (("resources", wants.resources), ("functions", wants.functions)):
        share(what, len(tokens), sum(it in tokens for it in table.lost_tokens))
    share("properties", table.properties, len(table.lost_properties))
    for lost in table.lost_tokens + table.lost_properties:
        if verbose or lost.split(":")[0] in CORE:
            print(f"  not in the provider: {lost}")
    for guess in table.guessed if verbose else []:
        print(f"  by likeness: {guess}")


def write(name: str, version: str, lines: dict[str, str]) -> None:
    head = f"# Written by scripts/terraform/names.py from SDK {version}. Do not edit.\n"
    body = "".join(f"{token} {line}\n" for token, line in sorted(lines.items()))
    (TABLES / f"{name}.txt").write_text(head + body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", choices=["aws", "random", "tls"])
    parser.add_argument("provider", type=Path, help="the provider's program")
    parser.add_argument("sdk", type=Path, help="the matching SDK's package folder")
    parser.add_argument("--older", type=Path, nargs="*", default=[], help="earlier major versions")
    parser.add_argument("--newer", type=Path, nargs="*", default=[], help="only to be measured")
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()

    has, wants = schema.read(args.provider), sdk.read(args.sdk)
    matching = tabulate(args.package, has, wants, None)
    write(args.package, wants.version, matching.lines)
    report(wants, matching, args.verbose)
    for folder in args.older + args.newer:
        wants = sdk.read(folder)
        table = tabulate(args.package, has, wants, matching)
        report(wants, table, args.verbose)
        if folder in args.older:
            lines = {
                token: it for token, it in table.lines.items() if matching.lines.get(token) != it
            }
            write(f"{args.package}-{wants.version.split('.')[0]}", wants.version, lines)


if __name__ == "__main__":
    main()
