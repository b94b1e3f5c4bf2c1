"""Drawing an action from a distribution."""

from rlc import ir
from rlc.codegen.learner_parts import GUESSES
from rlc.codegen.stretches import Stretches
from rlc.codegen.terms import Term

_MOST_WRITTEN_OUT = 16  # rounds of a loop, which can then take a SIMD value apart cheaply


def _is_sum_of(row: ir.Expr, total: ir.Expr) -> bool:
    return ir.Reduce(row, "sum") == (total.value if isinstance(total, ir.Named) else total)


class Sampling(Stretches):
    def sample(self, expr: ir.Sample) -> str:
        match expr.row:
            case ir.Uniform(_, ir.Op("==", (ir.Each(), ir.Sample() as only))) if only.state == expr.state:
                return self.variable(only, "action")  # a policy that is written as an action
        word = self.assign("word", self.word(expr)) if expr.rounds else self.word(expr)
        action, row = self.namer.fresh("action"), expr.row
        parts = (row.first, row.second) if isinstance(row, ir.Mix) else (row,)
        test = f"rt.chance({word}, {self.text(row.weight)})" if isinstance(row, ir.Mix) else None
        uniform = [part for part in parts if isinstance(part, ir.Uniform)]
        variant, width = self.module.variant, self.module.variant.n_actions
        if test and variant.guesses and len(uniform) == len(parts) and self.leader_ties(uniform[1].mask):
            self._draw_or_take_leader(uniform, test, word, action)
        elif variant.picks_by_bits and len(uniform) == len(parts):
            masks = [self._bit_mask(part) for part in uniform]
            if test and variant.guesses:
                guesses, state = self._guess_for(expr.state)
                usual = self.assign("usual", f"rt.pick_as_before({masks[1]}, {width}, {word}, {guesses}, {state})")
                self.emit(f"{action} = rt.pick({masks[0]}, {width}, {word}) if {test} else {usual}")
            elif variant.guesses and uniform[0].mask != ir.TRUE and not (expr.rounds or ir.sites([row])):
                guesses, state = self._guess_for(expr.state)
                self.emit(f"{action} = rt.pick_as_before({masks[0]}, {width}, {word}, {guesses}, {state})")
            else:
                candidates = self.assign("candidates", f"{masks[0]} if {test} else {masks[1]}") if test else masks[0]
                self.emit(f"{action} = rt.pick({candidates}, {width}, {word})")
        elif test:
            with self.block(f"if {test}:"):
                self._draw(parts[0], expr.state, word, action)
            with self.block("else:"):
                self._draw(parts[-1], expr.state, word, action)
        else:
            self._draw(row, expr.state, word, action)
        return action

    def _draw_or_take_leader(self, parts: list[ir.Uniform], test: str, word: str, action: str) -> None:
        """A run alone guesses that it takes the one best action."""
        self.emit(f"{action} = {self.of_leaders('leader', parts[1].state)}")
        for condition, part in ((f"if rt.rarely({test})", parts[0]), (f"elif rt.rarely({action} < 0)", parts[1])):
            with self.block(f"{condition}:"):
                if (bits := self._bit_mask(part)) == self.every_action:
                    self._draw_any(part.state, word, action)
                else:
                    self.emit(f"{action} = rt.pick({bits}, {self.module.variant.n_actions}, {word})")

    def _bit_mask(self, row: ir.Uniform) -> str:
        """The candidates of a uniform distribution, a bit each."""
        if row.mask == ir.TRUE and self.module.variant.legal == "all":
            return self.every_action
        if row.mask == ir.TRUE and self.leader_table:
            return self.of_leaders("allowed", row.state)
        if ties := self.leader_ties(row.mask):
            bits = self.assign("ties", ties)
        elif row.mask != ir.TRUE and self.loads_at_once(row.mask):
            bits = self.assign("ties", self.vector(row.mask))
        else:
            holds = "1" if row.mask == ir.TRUE else f"int({self.text(row.mask, self.b)})"
            bits = self.assign("allowed" if row.mask == ir.TRUE else "ties", "0")
            with self.each_action(row.state):
                self.emit(f"{bits} |= {holds} << {self.b}")
        if row.mask != ir.TRUE:
            with self.block(f"if rt.rarely({bits} == 0):"):
                self.emit(f"{bits} = {self._bit_mask(ir.Uniform(row.state))}")
        return bits

    def _draw(self, row: ir.Expr, state: ir.Expr, word: str, action: str) -> None:
        if not isinstance(row, ir.Uniform):
            self._draw_by_weight(row, state, word, action)
        elif row.mask == ir.TRUE:
            self._draw_any(state, word, action)
        else:
            self._draw_candidate(self.term(row.mask, self.b), state, word, action)

    def _draw_any(self, state: ir.Expr, word: str, action: str) -> None:
        if self.module.variant.legal == "all":
            self.emit(f"{action} = rt.below({word}, {self.width})")
        else:
            self.emit(f"{action} = rt.any_action({self.mask(state)}, {self.text(state)}, {self.width}, {word})")

    def _draw_candidate(self, holds: Term, state: ir.Expr, word: str, action: str) -> None:
        self.emit(f"{action} = 0")
        ties = self.assign("ties", "0")
        with self.each_action(state, holds):
            self.emit(f"{action} = {self.b}")
            self.emit(f"{ties} += 1")
        with self.block(f"if {ties} == 0:"):
            self._draw_any(state, word, action)
        with self.block(f"elif {ties} > 1:"):
            rank = self.assign("rank", f"rt.below({word}, {ties})")
            with self.each_action(state, holds):
                self.emit(f"{action} = {self.b} if {rank} == 0 else {action}")
                self.emit(f"{rank} -= 1")

    def _draw_by_weight(self, row: ir.Expr, state: ir.Expr, word: str, action: str) -> None:
        if self.loads_at_once(row) and self.has_own_digits(row):
            weights, ticket = row, f"rt.fraction({word})"
            match row:
                case ir.Op("/", (ir.Op("exp") as powers, total)) if _is_sum_of(powers, total):
                    weights, ticket = powers, f"{ticket} * {self.variable(total, 'total')}"
            self.emit(f"{action} = rows.draw({self.vector(weights)}, {ticket})")
            with self.block(f"if rt.rarely({action} < 0):"):
                self._draw_any(state, word, action)
            return
        if self.loads_at_once(row) and (self.module.variant.n_actions or 0) <= _MOST_WRITTEN_OUT:
            element = f"rows.item({self.assign('weights', self.vector(row))}, {self.b})"
        else:
            element = self.text(row, self.b)
        self.emit(f"{action} = 0")
        ticket, before = self.assign("ticket", f"rt.fraction({word})"), self.assign("before", "0.0")
        with self.each_action(state):
            p = self.assign("p", element)
            with self.block(f"if {p} > 0.0:"):
                self.emit(f"{action} = {self.b} if {before} <= {ticket} else {action}")
                self.emit(f"{before} += {p}")
        with self.block(f"if {before} == 0.0:"):
            self._draw_any(state, word, action)

    def _guess_for(self, state: ir.Expr) -> tuple[str, str]:
        """Its array and its place. Over tiles the next state is near the last, so one guess serves them all."""
        return self.use(GUESSES), "0" if self.module.variant.is_tiled else self.text(state)
