"""Pin what Oniguruma (in tokenizers) and Rust's regex (in tiktoken) mean by each class name.

Run `python scripts/unicode/regex_tables.py` after upgrading either engine; it takes some minutes.
The `regex` package only suggests names to try. Every set comes from the engine itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version

import tiktoken
from regex._regex_core import PROPERTIES
from tables import CODE_POINTS, DATA, write
from tokenizers import Regex, normalizers

Probe = Callable[[str, str], "str | None"]
"""The characters of a text that a class matches, or None if the engine refuses the class."""

EVERYTHING = "".join(map(chr, CODE_POINTS))
BYTE_RANKS = {bytes([byte]): byte for byte in range(256)}
POSIX = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit"

# fancy-regex's remap_unicode_property_if_necessary pastes these into a class as text, which
# changes their meaning with their neighbours.
PASTED = {"alnum", "blank", "cntrl", "graph", "print"}


def probe_oniguruma(pattern: str, text: str) -> str | None:
    try:
        others = Regex(f"(?:(?!{pattern})\\O){{1,4096}}")
    except Exception:  # tokenizers raises nothing narrower
        return None
    return str(normalizers.Replace(others, "").normalize_str(text))


def probe_rust(pattern: str, text: str) -> str | None:
    try:
        engine = tiktoken.Encoding(
            "probe", pat_str=pattern, mergeable_ranks=BYTE_RANKS, special_tokens={}
        )
    except ValueError:
        return None
    return bytes(engine.encode_ordinary(text)).decode()


def synonyms(numbered: Iterable[tuple[str, int]]) -> list[list[str]]:
    """Names grouped by their number, the longest first."""
    groups: dict[int, list[str]] = {}
    for name, number in numbered:
        if name.isalnum() and name.lower() not in POSIX.split():
            groups.setdefault(number, []).append(name.lower())
    return [sorted(group, key=len, reverse=True) for group in groups.values()]


def values(kind: str) -> list[list[str]]:
    return synonyms(PROPERTIES[kind][1].items())


def spellings(names: list[str], prefixes: list[str]) -> list[str]:
    return [prefix + name for prefix in prefixes for name in names]


def categories() -> Iterator[list[str]]:
    for names in values("GC"):
        yield spellings(names[::-1], ["", "gc=", "generalcategory="])


def other_properties() -> Iterator[list[str]]:
    yield from ([name] for name in [*POSIX.split(), "any"])
    for names in values("SC"):
        yield spellings(names, ["", "sc=", "script="])
        yield spellings(names, ["scx=", "scriptextensions="])
    yield from synonyms((name, id_) for name, (id_, kinds) in PROPERTIES.items() if "YES" in kinds)
    for names in values("BLK"):
        yield spellings(names, ["in"])


class Prober:
    def __init__(self, table: str, probe: Probe, package: str, left_out: set[str]) -> None:
        self.table, self.probe, self.left_out = table, probe, left_out
        self.credit = (
            f"Probed from {package} {version(package)} by scripts/unicode/regex_tables.py."
        )
        self.aliases: dict[str, str] = {}

    def members(self, pattern: str, text: str = EVERYTHING) -> str:
        found = self.probe(pattern, text)
        if found is None:
            raise SystemExit(f"{self.table} refuses {pattern}")
        return found

    def properties(self, groups: Iterable[list[str]], file: str) -> dict[str, str]:
        sets = {}
        for group in groups:
            names = [
                name
                for name in group
                if name not in self.aliases
                and name not in self.left_out
                and self.probe(f"\\p{{{name}}}", "") is not None
            ]
            if names:
                sets[names[0]] = self.members(f"\\p{{{names[0]}}}")
                self.aliases |= dict.fromkeys(names, f"{file}.{names[0]}")
        return sets

    def bracketed(self, sets: dict[str, str], spelling: Callable[[str], str]) -> dict[str, str]:
        """The sets that change their meaning inside brackets."""
        inside = {name: self.members(f"[{spelling(name)}]") for name in sets}
        return {f"[{name}]": found for name, found in inside.items() if found != sets[name]}

    def write_classes(self) -> None:
        common = {escape: self.members(escape) for escape in ("\\d", "\\h", "\\s", "\\w")}
        common |= self.bracketed(common, str)
        common |= self.properties(categories(), self.table)
        rare_file = f"{self.table}_properties"
        rare = self.properties(other_properties(), rare_file)
        posix = {name: rare[name] for name in POSIX.split() if name in rare}
        rare |= self.bracketed(posix, "\\p{{{}}}".format)
        rare |= {f"[:{name}:]": self.members(f"[[:{name}:]]") for name in POSIX.split()}
        for file, sets in ((self.table, common), (rare_file, rare)):
            write(file, {name: map(ord, found) for name, found in sets.items()}, self.credit)
        self.write_lines("names", "Each spelling of a property, and its set.", self.aliases)

    def write_folds(self) -> None:
        cased = self.members("\\p{cwcm}")
        if self.members("(?i:[^\\p{cwcm}])", cased) or self.members("(?i:[^\\P{cwcm}])") != cased:
            raise SystemExit(f"{self.table} folds characters outside Changes_When_Casemapped")
        orbits, seen = [], set()
        for char in cased:
            if char not in seen:
                orbit = sorted(set(cased) - set(self.members(f"(?i:[^{char}])", cased)))
                seen.update(orbit)
                orbits += ["".join(orbit)] if len(orbit) > 1 else []
        expansions = [
            char + char.casefold()
            for char in cased
            if len(char.casefold()) > 1 and self.members(f"(?i:\\A{char}\\z)", char.casefold())
        ]
        self.write_lines(
            "folds",
            "orbits: characters that differ only in case. expansions: one, then its several.",
            {"orbits": hexadecimal(orbits), "expansions": hexadecimal(expansions)},
        )

    def write_lines(self, suffix: str, comment: str, lines: dict[str, str]) -> None:
        body = "".join(f"{name}\t{value}\n" for name, value in lines.items())
        path = DATA / f"{self.table}_{suffix}.txt"
        path.write_text(f"# {self.credit}\n# {comment}\n{body}", "ascii", newline="\n")


def hexadecimal(strings: list[str]) -> str:
    return " ".join(",".join(f"{ord(char):x}" for char in string) for string in strings)


def main() -> None:
    for prober in (
        Prober("oniguruma", probe_oniguruma, "tokenizers", set()),
        Prober("rust_regex", probe_rust, "tiktoken", PASTED),
    ):
        prober.write_folds()
        prober.write_classes()


if __name__ == "__main__":
    main()
