"""The stages from a checked spec to a module's text, and what a caller must know to use that module."""

import marshal
import math
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import BaseLoader, Environment, StrictUndefined, Template, pass_context
from jinja2.runtime import Context

from rlc import ir
from rlc.codegen import interface
from rlc.codegen.blocks import Block
from rlc.codegen.games import GAME, Player, PlayerModule
from rlc.codegen.lanes import Lanes
from rlc.codegen.module import Module
from rlc.codegen.monitors import OF_VALUES
from rlc.codegen.naming import RESERVED, Names
from rlc.codegen.scoring import Scoring
from rlc.codegen.variables import Buffer, Code, Variable
from rlc.codegen.variant import Variant
from rlc.codegen.writer import SpecWriter, Writer
from rlc.passes import Rewritten, rewrite
from rlc.passes.clocks import CURRENT
from rlc.passes.likelihood import likelihood_of
from rlc.runtime.records import PACK
from rlc.support.caching import remembered
from rlc.support.diagnostics import InputError

MAX_CODE = 150_000  # characters in a module's functions. Numba takes up to a minute for so many


@dataclass(frozen=True)
class Program:
    text: str
    parts: tuple[str, ...]  # the names of the learner's
    state: tuple[Buffer, ...]  # and their arrays
    signatures: Mapping[str, tuple[str, ...]]  # the key of each parameter of each function
    schedule_numbers: Mapping[str, float]
    spellings: Mapping[str, str]  # the name in the code of each table and parameter
    details: tuple[str, ...] = ()  # what a likelihood keeps of each step
    block: Block = field(default_factory=Block)  # of each lane, in a training loop

    def numbers(self, parameters: Mapping[str, float]) -> dict[str, float]:
        """All the numbers that its functions take, by key."""
        return {ir.parameter_key(name): value for name, value in parameters.items()} | dict(self.schedule_numbers)


def generate(spec: ir.Spec, variant: Variant, runtime_version: str = "") -> Program:
    if variant.request and isinstance(spec, ir.Algorithm):
        rewritten: Rewritten = likelihood_of(spec, variant.request, variant.n_actions or 0)
    else:
        rewritten = rewrite(spec, variant.defers_fold)
    return _written(Module(rewritten, variant), runtime_version)


def generate_game(modules: Sequence[PlayerModule]) -> Program:
    """The loop that joins the modules of a game's players."""
    writer, variant = Writer(Names(RESERVED[ir.Algorithm], marks_users=False)), modules[0].variant
    players = [Player(number, modules, writer.names) for number in range(len(modules))]
    text = _rendered(f"game_{variant.template}", writer, players=players, variant=variant, game=GAME)
    return Program(text, (), (), writer.signatures, {}, {})


def _rendered(template: str, writer: Writer, **context: object) -> str:
    tools = {"writer": writer, "define": writer.define, "call": writer.call, "has": writer.has}
    return _templates().get_template(f"{template}.py.j2").render(context | tools).strip() + "\n"


def _written(module: Module, runtime_version: str) -> Program:
    writer, lanes = SpecWriter(module), Lanes(module) if module.variant.has_lanes else None
    text = _rendered(
        "seat" if module.variant.seated else module.variant.template,
        writer,
        **{part.name: part for part in module.parts},
        spec=module.spec,
        variant=module.variant,
        module=module,
        lanes=lanes,
        scoring=Scoring(module) if module.likelihood else None,
        PACK=PACK,
        solver_views=_solver_views(module),
        interface=interface,
        ir=ir,
        OF_VALUES=OF_VALUES,
        CURRENT=CURRENT,
        runtime_version=runtime_version,
    )
    if len(writer.definitions()) > MAX_CODE and module.spec.edition > 1:  # a saved agent must always open
        raise InputError(
            f"{module.spec.name} comes to over {MAX_CODE:,} characters of code, which would take minutes to compile: "
            "write lines that repeat as a loop, and tables that are alike as one with a further axis"
        )
    named = [*module.parts[0].variables, *module.parameters.values()]
    return Program(
        text=text,
        parts=tuple(part.name for part in module.parts),
        state=tuple(module.state),
        signatures=writer.signatures,
        schedule_numbers={variable.key: number.value for number, variable in module.schedule_numbers.items()},
        spellings={variable.wish: module.name(variable) for variable in named},
        details=module.likelihood.details if module.likelihood else (),
        block=lanes.block if lanes else Block(),
    )


def _solver_views(module: Module) -> dict[Variable, Code]:
    """How a solver's sweeps pass on their `Q` and their tuple of `settings`."""
    views = {variable: Code(f"settings[{k}]") for k, variable in enumerate(module.parameters.values())}
    return views | dict.fromkeys(module.state, Code("Q"))


class _Compiled(BaseLoader):
    """Compiling the templates would take longer than all the rest, so their code is kept in the user's cache."""

    def load(self, environment: Environment, name: str, globals: MutableMapping[str, Any] | None = None) -> Template:
        own = Path(__file__)
        source = (own.with_name("templates") / name).read_text(encoding="utf-8")
        inputs = source, own.read_text(encoding="utf-8"), jinja2.__version__
        code = remembered(name, inputs, lambda: marshal.dumps(environment.compile(source, name)))
        return Template.from_code(environment, marshal.loads(code), environment.make_globals(globals))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=_Compiled(),
        undefined=StrictUndefined,
        finalize=_spelled,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["prod"] = math.prod
    environment.filters |= {"as_text": _as_text, "repr": repr}
    return environment


@pass_context
def _spelled(context: Context, value: object) -> object:
    return context["writer"].spell(value)


def _as_text(line: str) -> str:
    """A line of a spec for a docstring, which it cannot end or be misread in."""
    escaped = "".join(c if c.isprintable() and c != "\\" else repr(c)[1:-1] for c in line.expandtabs(4))
    return f"    {escaped}".replace('"', '\\"').rstrip()
