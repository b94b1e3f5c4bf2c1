"""The players of a game, as the loop that joins their modules calls them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rlc import ir
from rlc.codegen.lanes import LANE
from rlc.codegen.naming import Names
from rlc.codegen.variables import Code, Part, Variable, given
from rlc.codegen.variant import Variant

# Each lane's block of memory, in which those of its players follow each other. Then, of the play after a run:
# its record, its sums of rewards, its longest window, and each run's means.
GAME = Part("game", tuple(given("game", "blocks", "plays", "sums", "longest", "greedy_rewards")))


def player_key(player: int, key: str) -> str:
    """That under which a game's loop takes one of a player's variables."""
    return f"{player}.{key}"


class PlayerModule(NamedTuple):
    name: str  # in the package of the game's own
    spec: ir.Algorithm
    variant: Variant
    signatures: Mapping[str, tuple[str, ...]]
    cursors: int  # the size of its block
    twin: int  # the first player whose schedules are the same, and are worked out for both


class Player:
    def __init__(self, number: int, modules: Sequence[PlayerModule], names: Names) -> None:
        self.number, self.names = number, names
        self.module, self.spec, self.variant, self.signatures, self.cursors, self.twin = modules[number]
        blocks, place = GAME["blocks"], sum(module.cursors for module in modules[:number])
        self.cursor = Code(f"{names.name(blocks)}[lane, {place}]", frozenset([blocks, LANE]))

    @property
    def budget(self) -> Code:
        return self.own("budgets", "[0]")

    def own(self, key: str, index: str = "") -> Code:
        """One of the variables that its module's functions take."""
        variable = Variable(player_key(self.number, key), f"{key.replace('.', '_')}_of_{self.number}")
        return Code(self.names.name(variable) + index, frozenset([variable]))

    def has(self, function: str) -> bool:
        return function in self.signatures

    def call(self, function: str, **arguments: str | Code) -> Code:
        """`arguments` are by key, and in the words of the game's template."""
        known = {"cursor": self.cursor, "budget": self.budget, "player": Code(str(self.number))}
        known |= {name: Code(name, frozenset([Variable.plain(name)])) for name in ("lane", "lanes")}
        known |= {key: Code(text) if isinstance(text, str) else text for key, text in arguments.items()}
        passed = [known.get(key) or self.own(key) for key in self.signatures[function]]
        text = f"player_{self.number}.{function}({', '.join(each.text for each in passed)})"
        return Code(text, frozenset(variable for each in passed for variable in each.uses))
