"""The top level of a spec, sorted by what each line declares."""

from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files

from rlc.frontend.mistakes import Mistake, Report
from rlc.frontend.parser import Syntax, parse
from rlc.frontend.slips import CLAUSES
from rlc.support.diagnostics import suggest

HOOKS = ("run", "episode start", "episode end")
CLOCKS = ("step", "episode", "state_visits", "pair_visits")
RESERVED = ("s", "a", "r", "s'", "a'", "terminated", "truncated", "discount", "E", "inf", *CLOCKS)


@dataclass
class Declarations:
    clauses: dict[str, Syntax] = field(default_factory=dict)  # with the update block
    hooks: dict[str, Syntax] = field(default_factory=dict)  # each one's block
    values: dict[str, Syntax] = field(default_factory=dict)  # parameters, tables and lets
    functions: dict[str, Syntax] = field(default_factory=dict)
    presets: dict[tuple[str, ...], Syntax] = field(default_factory=dict)
    checks: list[Syntax] = field(default_factory=list)
    misspelt_clause: bool = False
    is_over_tiles: bool = False

    def add(self, item: Syntax) -> None:
        match item.rule, item.parts:
            case "clause", (name, *_):
                if name.word not in CLAUSES:
                    self.misspelt_clause = True
                    raise Mistake(name.span, f"unknown clause '{name.text}'", self._clause_fix(name.word))
                _add_once(self.clauses, name.word, name, item)
            case "solve", (name, method):
                _add_once(self.clauses, "solve", name, replace(item, parts=(name, None, method, None)))
            case "update", _:
                _add_once(self.clauses, "update", item, item)
            case "hook", (moment, block):
                if moment.word not in HOOKS:
                    raise Mistake(moment.span, f"there is no hook 'on {moment.word}'", suggest(moment.word, HOOKS))
                _add_once(self.hooks, moment.word, moment, block)
            case "declaration", (keyword, *tables) if tables[0].rule == "declared":
                for table in tables:
                    self.add(replace(item, parts=(keyword, *table.parts)))
                if len({table.parts[2] is None for table in tables}) > 1:
                    fix = "give each its own start, or its own line"
                    raise Mistake(item.span, "only some of these have a start, which may be meant for all", fix)
            case ("param" | "let", (name, *_)) | ("declaration", (_, name, *_)):
                refuse_reserved(name)
                if name.text == "Q" and item.rule != "declaration":
                    raise Mistake(name.span, "Q is the table of action values", "choose another name")
                _add_once(self.values, name.text, name, item)
            case "function", (name, formals, _):
                _add_once(self.functions, name.text, name, item)
                arguments: dict[str, Syntax] = {}
                for formal in formals.parts if formals else ():
                    _add_once(arguments, formal.text, formal, formal)
            case "preset", (names, body):
                self.presets[tuple(name.text for name in names.parts)] = body
            case _:
                self.checks.append(item)

    @property
    def blocks(self) -> list[Syntax]:
        """The update and the hooks."""
        return [*filter(None, [self.clauses.get("update")]), *self.hooks.values()]

    @staticmethod
    def _clause_fix(word: str) -> str:
        if word in prelude().values:
            return f"set a parameter with `param {word} = ...`"
        if word in ("name", "algorithm"):
            return "remove this line: the file's name is the algorithm's name"
        return suggest(word, [*CLAUSES, "check"])


def assigned(at: Syntax) -> set[str]:
    """The names that some statements change."""
    return {part.parts[0].parts[0].text for part in at.walk() if part.rule == "assign"}


def refuse_reserved(name: Syntax) -> None:
    if name.text in RESERVED:
        raise Mistake(name.span, f"'{name.text}' has a fixed meaning", "choose another name")


def _add_once(known: dict[str, Syntax], key: str, name: Syntax, item: Syntax) -> None:
    if key in known:
        raise Mistake(name.span, f"'{key}' is already given on line {known[key].span.line}", "keep one of the two")
    known[key] = item


def declare(tree: Syntax, report: Report) -> Declarations:
    declarations = Declarations()
    for item in tree.parts:
        with report.collecting():
            if item.rule == "preset":
                raise Mistake(item.span, "only the prelude has presets", "name an expression with `let` or `def`")
            declarations.add(item)
    return declarations


@cache
def prelude() -> Declarations:
    declarations = Declarations()
    for item in parse(files(__package__).joinpath("prelude.rlc").read_text(encoding="utf-8")).parts:
        declarations.add(item)
    return declarations
