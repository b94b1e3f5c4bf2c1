"""The cached module of a game's loop, which imports those of its players."""

from functools import lru_cache

from rlc import ir
from rlc.backends.cache import COMPILING, Kernels, kernels
from rlc.codegen import Variant, generate_game
from rlc.codegen.games import PlayerModule
from rlc.support.caching import digest


@lru_cache(maxsize=64)
def game_kernels(players: tuple[tuple[ir.Algorithm, Variant, int], ...]) -> Kernels:
    """From each player's spec, variant and twin.

    The names of the players' modules hold their hashes, so that the game's own never meets other code.
    """
    modules = []
    for spec, variant, twin in players:
        own = kernels(spec, variant, "cpu")
        package, _, name = own.module.__name__.rpartition(".")
        modules.append(PlayerModule(name, spec, variant, own.program.signatures, own.program.block.cursors, twin))
    program = generate_game(modules)
    with COMPILING:
        return Kernels(program, package, f"game_{digest(program.text)}")
