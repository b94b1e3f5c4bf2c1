"""Python names for variables.

In a built module a spec's names come first, and all else gives way to them but the words below. So the templates of
built modules write no other word in a function that takes such a name. In any other module a spec's names end in an
underscore, which no word of a template does.
"""

import keyword
from collections.abc import Iterable, Mapping

from rlc import ir
from rlc.codegen.variables import Code, Variable


def identifier(name: str) -> str:
    return name.replace("'", "_next").replace(" ", "_")


INPUTS = {
    variable: Variable.plain(identifier(variable.name)) for variable in (*ir.INPUTS, ir.OWN_TIME, ir.AHEAD, ir.HAS_Q0)
}
_PYTHON = (*keyword.kwlist, "abs", "bool", "float", "int", "len", "max", "range", "BufferError", "ValueError")
_SHARED = (*_PYTHON, "math", "np", "rt", "legal", "n_states", "n_actions", *(each.key for each in INPUTS.values()))
RESERVED = {ir.Algorithm: frozenset(_SHARED), ir.Solver: frozenset({*_SHARED, "P", "tolerance", "iteration"})}
OF_INIT = frozenset({"q0", "seed", "capacity", "arrays", "start_run"})  # reserved too if `init` takes a spec's names


class Namer:
    def __init__(self, reserved: frozenset[str], taken: Iterable[str] = ()) -> None:
        self.reserved, self.taken = reserved, set(taken)

    def fresh(self, wish: str) -> str:
        """`wish`, if it is free."""
        stem = identifier(wish)
        name, attempt = f"{stem}_" if stem in self.reserved else stem, 1
        while name in self.taken:
            attempt += 1
            name = f"{stem}_{attempt}"
        self.taken.add(name)
        return name

    def copy(self, also_taken: Iterable[str] = ()) -> "Namer":
        return Namer(self.reserved, {*self.taken, *also_taken})


class Names:
    """The name of each variable of a module, and their order in a function's parameters."""

    def __init__(self, reserved: frozenset[str], marks_users: bool, places: Mapping[Variable, int] = {}) -> None:
        self.namer, self._marks_users, self._places = Namer(reserved), marks_users, places
        self._names: dict[Variable, str] = {}

    def name(self, variable: Variable) -> str:
        if variable.key == variable.wish:
            return variable.wish
        if variable not in self._names:
            is_marked = variable.is_users and self._marks_users
            self._names[variable] = self.namer.fresh(f"{variable.wish}_" if is_marked else variable.wish)
        return self._names[variable]

    def code(self, variable: Variable) -> Code:
        return Code(self.name(variable), frozenset([variable]))

    def in_order(self, variables: Iterable[Variable]) -> list[Variable]:
        """By their places, which are 0 unless given, and then by their keys."""
        return sorted(variables, key=lambda variable: (self._places.get(variable, 0), variable.key))
