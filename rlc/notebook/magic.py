"""`%%rlc NAME`, which defines a spec in a cell."""

import keyword
import unicodedata

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class

from rlc.project import parse_spec


@magics_class
class SpecMagics(Magics):
    @cell_magic
    def rlc(self, line: str, cell: str) -> None:
        """`%%rlc NAME` checks the rest of the cell as a spec, and assigns it to the variable NAME."""
        name = unicodedata.normalize("NFKC", line.partition("#")[0].strip())  # as Python reads a name
        if not name.isidentifier() or keyword.iskeyword(name):
            given = f", not '{name}'" if name else ""
            raise UsageError(f"%%rlc takes the name of a Python variable, as in `%%rlc my_rule`{given}")
        assert self.shell is not None
        # The empty line stands for the magic's own, so that messages count lines as the cell does.
        self.shell.push({name: parse_spec("\n" + cell, name, f"<cell {name}>")})
