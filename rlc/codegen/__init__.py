"""IR to the text of a Python module. `driver` names the stages."""

from rlc.codegen.driver import Program, generate, generate_game
from rlc.codegen.variant import Variant
