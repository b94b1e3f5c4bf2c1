"""The functions of a module. Each takes just the variables that its body uses, always in the same order."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from rlc import ir
from rlc.codegen.module import Module
from rlc.codegen.naming import INPUTS, Names
from rlc.codegen.routines import OUT, ROUTINES, lower
from rlc.codegen.terms import literal
from rlc.codegen.variables import LEGAL, Code, Part, Variable

LINE_LENGTH = 120
Argument = str | Variable | Code  # a string is in the template's own words


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple[Variable, ...]
    text: str


class Writer:
    """What templates define and call functions with. It learns what a body uses as the template writes it out."""

    def __init__(self, names: Names, defaults: Mapping[Variable, str] = {}) -> None:
        """`defaults` are for the parameters of public functions."""
        self.names, self._defaults = names, defaults
        self.functions: dict[str, Function] = {}
        self._aliases: dict[str, str] = {}
        self._needed: set[str] = set()
        self._uses: list[set[Variable]] = [set()]  # of the bodies that are being written

    def spell(self, value: object) -> object:
        """The text of whatever a template puts between double braces."""
        if isinstance(value, Part):
            value = self.listed(value.variables)
        if isinstance(value, Variable):
            value = self.names.code(value)
        if isinstance(value, Code):
            self._uses[-1] |= value.uses
            return value.text.replace("\n", "\n    ")
        return value

    def listed(self, variables: Iterable[Variable], with_defaults: bool = False) -> Code:
        variables, name = list(variables), self.names.name
        defaults = self._defaults if with_defaults else {}
        texts = [f"{name(each)}={defaults[each]}" if each in defaults else name(each) for each in variables]
        return Code(", ".join(texts), frozenset(variables))

    def local(self, wish: str) -> Variable:
        """A variable of a template's own, in a function that also takes the spec's names."""
        return Variable(f"locals.{wish}", wish)

    def indexed(self, variable: Variable, index: str) -> Code:
        return self.code(variable, f"[{index}]")

    def code(self, *pieces: Argument) -> Code:
        codes = list(map(self._code, pieces))
        return Code("".join(code.text for code in codes), frozenset(each for code in codes for each in code.uses))

    def alias(self, name: str, other: str) -> str:
        """Let a call of one name be that of another."""
        self._aliases[name] = self._aliases.get(other, other)
        return ""

    def has(self, name: str) -> bool:
        return name in self.functions

    def define(
        self,
        name: str,
        decorator: str = "inline",
        takes: Sequence[str] = (),
        sets: Sequence[str | Variable] = (),
        last: Sequence[str | Variable] = (),
        *,
        caller: Callable[[], str],
    ) -> str:
        """A Jinja call block, whose text is the function's body.

        It also `takes` some names that the body has in plain text, but none that it `sets` itself. The `last` come
        last, as they are listed. Only a function that is not inline has just this name in the module.
        """
        self._uses.append(set(map(Variable.plain, takes)))
        body = textwrap.dedent(caller()).strip("\n")
        uses = self._uses.pop() - set(_variables(sets))
        self._add(name, decorator, Code(body, frozenset(uses)), _variables(last))
        return ""

    def call(self, name: str, views: Mapping[Variable, Code] | None = None, /, **arguments: Argument) -> Code:
        """A call that passes each variable on, unless `views` or `arguments`, by its key, give something else."""
        name = self._aliases.get(name, name)
        self._needed.add(name)
        function = self.functions[name]
        views = {INPUTS[ir.AHEAD]: Code("False"), **(views or {})}
        given = [self._code(arguments.get(each.key, views.get(each, each))) for each in function.parameters]
        uses = frozenset(variable for argument in given for variable in argument.uses)
        return Code(f"{function.name}({', '.join(argument.text for argument in given)})", uses)

    def export(self, *names: str) -> str:
        """Keep those of these inline functions that it has, for another module to call by these names."""
        for name in names:
            if name in self.functions:
                assert self.functions[name].name == name
                self._needed.add(name)
        return ""

    @property
    def signatures(self) -> dict[str, tuple[str, ...]]:
        return {name: tuple(each.key for each in function.parameters) for name, function in self.functions.items()}

    def definitions(self) -> str:
        """All functions so far, but for inline ones that nothing calls."""
        return "\n\n\n".join(function.text for name, function in self.functions.items() if name in self._needed)

    def _code(self, argument: Argument) -> Code:
        if isinstance(argument, str):
            return Code(argument)
        return argument if isinstance(argument, Code) else self.names.code(argument)

    def _add(self, name: str, decorator: str, body: Code, last: Sequence[Variable] = ()) -> None:
        parameters = (*self.names.in_order(body.uses - set(last)), *last)
        own_name = self.names.namer.fresh(name) if decorator == "inline" else name
        listed = self.listed(parameters, with_defaults=decorator == "public" and not last).text
        header = f"def {own_name}({listed}):"
        if len(header) > LINE_LENGTH:
            wrapped = textwrap.fill(listed, LINE_LENGTH, initial_indent="    ", subsequent_indent="    ")
            header = f"def {own_name}(\n{wrapped}\n):"
        text = f"@rt.{decorator}\n{header}\n{textwrap.indent(body.text, '    ')}"
        self.functions[name] = Function(own_name, parameters, text)
        if decorator != "inline":
            self._needed.add(name)


class SpecWriter(Writer):
    """It also has the routines of a spec, each of which is lowered when it is first called."""

    def __init__(self, module: Module) -> None:
        defaults = {
            variable: literal(int(parameter.default) if parameter.whole else parameter.default).text
            for parameter, variable in module.parameters.items()
        }
        super().__init__(module, {LEGAL: "None"} | defaults)
        self.module = module
        module.name(OUT)

    def has(self, name: str) -> bool:
        return super().has(name) or (name in ROUTINES and ROUTINES[name].role in self.module.routines)

    def call(self, name: str, views: Mapping[Variable, Code] | None = None, /, **arguments: Argument) -> Code:
        if (name := self._aliases.get(name, name)) not in self.functions:
            lowered = lower(self.module, ROUTINES[name])
            if lowered.expression and not (views or arguments):
                return lowered.expression
            self._add(name, "inline", lowered.body)
        return super().call(name, views, **arguments)


def _variables(given: Iterable[str | Variable]) -> list[Variable]:
    return [Variable.plain(each) if isinstance(each, str) else each for each in given]
