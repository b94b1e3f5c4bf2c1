"""Faults to plant in a copy of the tree. Each replaces one piece of text, and names a spec that it should break."""
# ruff: noqa: E501

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    file: str  # under rlc/
    right: str
    wrong: str
    spec: str  # a shipped name, or the text of a spec


PRELUDE, TILES = "frontend/prelude.rlc", "passes/tiles.py"
LOWERING, MODULE, SAMPLING, STATEMENTS, TERMS = (
    f"codegen/{name}.py" for name in ("lowering", "module", "sampling", "statements", "terms")
)
BODY, LOOPS, STRETCHES = "codegen/body.py", "codegen/loops.py", "codegen/stretches.py"
LANE_STEP = "codegen/templates/lane_step.j2"
AGENT, KERNEL, HISTORY, LOOP, MODEL, SIMULATOR, SOLVER, STEP, TABLE = (
    f"codegen/templates/{name}.j2"
    for name in ("agent.py", "kernel.py", "history", "loop", "model", "simulator", "sweeps", "step", "table")
)
EXPLICIT, EXPECTATIONS, EXPONENTIALS, TERMINATION, FOLDS = (
    f"passes/{name}.py" for name in ("checks", "expectations", "exponentials", "termination", "traces")
)
CHANCE, CHECKS, EPISODES, HELD, MODELS, NUMBERS, SWEEPING, TRACES = (
    f"runtime/{name}.py"
    for name in ("chance", "checks", "episodes", "history", "models", "numbers", "priorities", "traces")
)
NEXT = "[s']"
TYPED_SOFTMAX = "exp(Q[s] / temperature) / sum(exp(Q[s] / temperature))"
STAGES = "table Q[2, s, a]\nupdate { Q[0, s, a] += if step < 2 then r - Q[step, s, a] else r - Q[0, s, a] }"
PREDICTION = "table V[s]\nvalue: V[s] + 0 * Q[s]\ntarget: return\nupdate { V[s] += alpha * (G - V[s]) }"
SHRINKING = "target: max\ntrace: accumulating\nupdate {\nQ += alpha * delta * E\nQ[s, a] *= 0.5\n}"
CUT = "value[s', a'] == max(value[s'])"
MIXED = "epsilon * mean(other[s']) + (1 - epsilon) * max(other[s'])"
WORK_BACK = '        rt.work_back({{ history.rewards }}, {{ length }}, {{ due }}, {{ call("discount") }}, {{ call("bootstrap") }})\n'
LATE_POWER = "        for t in range(due):\n            {{ history.rewards }}[t] += ({{ call('discount') }} ** (length - 1) - {{ call('discount') }} ** (length - t - 1)) * r\n"

# fmt: off
WRONG_FORMS = [
    Fault("Watkins: the error uses max Q(s)", PRELUDE, "target, max = max(Q[s'])", "target, max = max(Q[s])", "watkins_q_lambda"),
    Fault("Watkins: the cut tests a", PRELUDE, CUT, CUT.replace("'", ""), "watkins_q_lambda"),
    Fault("Watkins: never cuts", PRELUDE, CUT, "a' == a'", "watkins_q_lambda"),
    Fault("Watkins: never marks", PRELUDE, "min(E + 1, 1)", "min(E, 1)", "watkins_q_lambda"),
    Fault("Double Expected Sarsa: max of the other table", PRELUDE, "sum(pi[s'] * other[s'])", MIXED, "double_expected_sarsa"),
    Fault("a return ends in gamma^(T-1)", HISTORY, WORK_BACK, WORK_BACK + LATE_POWER, "monte_carlo"),
]
# One for each pass. The tests plant these.
SAMPLE = [
    Fault("an expectation swaps its weights", EXPECTATIONS, "(weight, parts[0])), Op", "(weight, parts[1])), Op", "expected_sarsa"),
    Fault("a product vanishes only with all its factors", TERMINATION, "return any(map(self._vanishes, factors))", "return all(map(self._vanishes, factors))", "update { Q[s, a] += r + discount * (1 / (s' == s)) - Q[s, a] }"),
    Fault("a quotient of exponentials loses its divisor", EXPONENTIALS, "over(x.shrunk(y.exponent), y.factor)", "x.shrunk(y.exponent)", "target: sum(softmax(Q[s']) * Q[s'])"),
    Fault("a let's check is lost", EXPLICIT, "return self._waiting[number]", "return []", "update {\nlet best = argmax(sqrt(Q[s]))\nQ[s, a] += r - Q[s, best]\n}"),
    Fault("a mark is not divided by the decay", FOLDS, 'Op("/", (self._true(spread.mark), _DECAY))', "self._true(spread.mark)", "sarsa_lambda"),
    Fault("a stored step has always gone on", "passes/steps.py", 'Op("!=", (entry, ir.ZERO), Kind.FLAG)', "ir.FALSE", "n_step_tree_backup"),
    Fault("a number of the step follows the episode", "passes/clocks.py", '"step": Role.FOLLOW_STEP, "episode": Role.FOLLOW_EPISODE', '"step": Role.FOLLOW_EPISODE, "episode": Role.FOLLOW_STEP', "param alpha = exp(-step / 9)\ntarget: max"),
    Fault("over tiles, a change is not shared", TILES, "ir.Const(float(self._k))))", "ir.ONE))", "q_learning"),
]
FAULTS = [
    *WRONG_FORMS,
    *SAMPLE,
    Fault("a backward loop skips its first round", LOOPS, "(loop.stop, loop.first))", "(loop.stop, ir.Op('+', (loop.first, _ONE), Kind.INDEX)))", "off_policy_monte_carlo"),
    Fault("a value outlives a round that changes it", LOOPS, "            self.forget(lambda expr: changes & ir.tables_read(expr))\n", "", "update {\nQ[s, a] += r - max(Q[s])\nlet best = max(Q[s])\nfor i in range(3) { Q[s, a] += 1 + max(Q[s]) / 4 }\n}"),
    Fault("a pick over states takes the last tie", LOOPS, "* {total} < {weight}:", "* {weight} < {weight}:", "update { Q[argmax(Q[x, a] > 0 for x in states), a] += r }"),
    Fault("a loop visits illegal actions", LOOPS, "            if allowed:", "            if False:", "update { for b in actions(s) { Q[s, b] += r } }"),
    Fault("rounds share their draws", LOWERING, 'f"rt.split({word}, {self.text(counter)})"', 'f"rt.split({word}, 0)"', "bootstrapped_q_learning"),
    Fault("the rest of a long loop is lost", STRETCHES, "for width, starts in parts if starts]", "for width, starts in parts[:1] if starts]", "successor_representation"),
    Fault("a stretch reads what an earlier round writes", STRETCHES, "return self._counter in (last, *_positioned(last)) and not any(map(self.varies, row))", "return True", "table M[s, s]\nupdate {\nfor x in states { M[s, x] += r + M[s, s] / 2 }\nQ[s, a] = M[s, s']\n}"),
    Fault("a vector's exponential is coarse", "runtime/row_maths.py", "for k in range(2, 14))", "for k in range(2, 6))", "mellowmax"),
    Fault("a vector of draws starts a branch early", "runtime/row_maths.py", "kind), _words(numbers, 1))", "kind), _words(numbers, 0))", "thompson_sampling"),
    Fault("a vector of gamma draws passes every first try", "runtime/row_maths.py", "left = ~passed &", "left = 0 &", "psrl"),
    Fault("a loop inside a stretch keeps its last term", STRETCHES, """rows.combine({result}, "{operator}", {self.row(expr.body)})""", "{self.row(expr.body)}", "quantile_q_learning"),
    Fault("computed indices in a stretch overwrite", STRETCHES, '{places}, "{operator}", ', '{places}, "", ', "categorical_q_learning"),
    Fault("a guess that there is no tie is trusted", LOWERING, "(row))} != 1.0", "(row))} < 1.0", "n_step_tree_backup"),
    Fault("0 times an overflow is NaN", NUMBERS, "0.0 if factor == 0.0 and abs(power) == math.inf else ", "", "update { Q[s, a] = tanh(r * exp(Q[s, a])) }"),
    Fault("a vector's NaN is dropped", "runtime/rows.py", "math.nan if has_nan(row) else largest(row)", "largest(row)", "policy: greedy(sqrt(Q[s]))\ntarget: max"),
    Fault("the end of an episode misses a time limit", STEP, """ or {{ module.variable("truncated") }}:""", ":", "off_policy_monte_carlo"),
    Fault("a hook runs at every step", STEP, "{{ module.table(ir.BEGUN) }}[0] = 1.0", "pass", "bootstrapped_q_learning"),
    Fault("a full replay buffer keeps its oldest", "runtime/replay.py", "count[0] % len(rewards)", "min(count[0], len(rewards) - 1)", "replay_q_learning"),
    Fault("a gamma draw has the wrong shape", CHANCE, "d = shape - 1.0 / 3.0", "d = shape", "psrl"),
    Fault("a uniform expectation is a sum", EXPECTATIONS, 'Op("/", (Reduce(values, "sum"), Reduce(ir.Each(state), "count")))', 'Reduce(values, "sum")', "expected_sarsa"),
    Fault("a greedy expectation of other values is a max", EXPECTATIONS, "if row == reduced == values:", "if row == reduced:", "double_expected_sarsa"),
    Fault("a sum vanishes with any of its terms", TERMINATION, "return all(map(self._vanishes, terms))", "return any(map(self._vanishes, terms))", "q_learning"),
    Fault("a temperature of either sign is shifted by the max", EXPONENTIALS, "if not self._is_positive(c):", "if False:", "param c = -1\npolicy: softmax(Q[s] / -abs(c + 2))\ntarget: max"),
    Fault("a held value has no upper bound", EXPLICIT, '(("max", low), ("min", high))', '(("max", low),)', "param epsilon = 0.5 + step / 4\ntarget: expectation"),
    Fault("a new mark collects earlier changes", FOLDS, "yield from self._refunds(place, marked.variable)", "pass", "sarsa_lambda"),
    Fault("a cleared trace takes its change along", FOLDS, "yield from self._refunds(row,", "self._refunds(row,", "target: sample\ntrace: clipped, clearing"),
    Fault("a write ignores the deferred fold", FOLDS, 'Op("-", (new, self._not_yet_folded(entry)))', "new", SHRINKING),
    Fault("an arrival at s' is not counted", STEP, """{{ call("count_arrival", s=module.variable("s_next")) }}""", "", "glie_sarsa"),
    Fault("n steps let go of the newest", HELD, "pairs[t + 1, 0], pairs[t + 1, 1]", "pairs[t, 0], pairs[t, 1]", "n_step_sarsa"),
    Fault("clipped does not clip", PRELUDE, "min(E + 1, 1)", "E + 1", "sarsa_lambda"),
    Fault("dutch is accumulating", PRELUDE, "E + (1 - alpha * E)", "E + 1", "true_online_sarsa_lambda"),
    Fault("the decay lacks gamma", PRELUDE, "decay = gamma * lambda", "decay = lambda", "sarsa_lambda"),
    Fault("epsilon is swapped", PRELUDE, "mix(e, uniform(x), greedy(x))", "mix(e, greedy(x), uniform(x))", "expected_sarsa"),
    Fault("double evaluates its own choice", PRELUDE, "other[s', argmax(Q[s'])]", "other[s', argmax(other[s'])]", "double_q_learning"),
    Fault("logsumexp drops its shift", EXPONENTIALS, "return _Value(plus(x.exponent, ZERO if", "return _Value(plus(ZERO, ZERO if", "mellowmax"),
    Fault("a priority keeps its sign", PRELUDE, "abs(delta)", "delta", "prioritized_sweeping"),
    Fault("sample uses a", PRELUDE, "target, sample = Q[s', a']", "target, sample = Q[s', a]", "sarsa"),
    Fault("termination is ignored", TERMINATION, "if self._is_own_term(node) and self._vanishes(node):", "if isinstance(node, ir.Discount):", "differential_q_learning"),
    Fault("a typed softmax overflows", EXPONENTIALS, "if top.terms and bottom.terms:", "if False:", f"policy: {TYPED_SOFTMAX}\ntarget: sum(({TYPED_SOFTMAX.replace('[s]', NEXT)}) * Q[s'])"),
    Fault("exponential weights overflow", EXPONENTIALS, "if not weights.is_safe_row:", "if False:", "policy: exp(Q[s] / temperature)\ntarget: max"),
    Fault("the log of a sum overflows", EXPONENTIALS, 'case Op("log", _), [operand]:', 'case Op("log", _), []:', "target: log(sum(exp(Q[s'])))"),
    Fault("a zero weight sets the scale", "passes/scaled.py", 'Reduce(row.size, "max")', 'Reduce(row.exponent, "max")', "policy: (Q[s] < max(Q[s])) * exp(Q[s])\ntarget: max"),
    Fault("NaN weights act uniformly", STRETCHES, 'self.emit(f"raise ValueError({str(fault)!r})")', "pass", "policy: sqrt(Q[s])\ntarget: max"),
    Fault("an index is checked in a branch not taken", EXPLICIT, '_flag("and", condition, check.violated)', "check.violated", STAGES),
    Fault("training forgets a fault", EPISODES, "fault[0] = 1 + number", "pass", "policy: sqrt(Q[s])\ntarget: max"),
    Fault("a cut return is completed from an idle Q", "frontend/names.py", "and scope.caller and self._value_for_q:", "and scope.caller and False:", PREDICTION),
    Fault("a cut return is not completed", "frontend/checker.py", "ir.ZERO, self._target(scope))", "ir.ZERO, ir.Op('*', (ir.ZERO, self._target(scope))))", "monte_carlo"),
    Fault("max starts at 0", LOWERING, '"best", "-math.inf"', '"best", "0.0"', "q_learning"),
    Fault("a built kernel ignores the mask", MODULE, 'f"legal is None or {entry}"', '"True"', "q_learning"),
    Fault("the mask is ignored in training", MODULE, "Code(entry if", 'Code("True" if', "q_learning"),
    Fault("brackets are lost on the right", TERMS, "args[1].within(binds + 1)", "args[1].within(binds)", "target: max(Q[s']) - (step - 1)"),
    Fault("a row of draws repeats one", LOWERING, "rt.split({self.word(expr)}, {action})", "rt.split({self.word(expr)}, 0)", "target: max(Q[s'] + normal(s'))"),
    Fault("a branch's values leak out", BODY, "if outer.get(key) == name}", "}", "table V[s]\nupdate {\nif r > 0 {\nV[s] = max(Q[s])\n}\nQ[s, a] += r - max(Q[s])\n}"),
    Fault("a read ignores the deferred fold", FOLDS, 'return Op("+", (expr, self._not_yet_folded(expr)))', "return expr", "sarsa_lambda"),
    Fault("ties go to the last action", SAMPLING, 'f"elif {ties} > 1:"', 'f"elif {ties} > 9:"', "q_learning"),
    Fault("the branch-free choice is swapped", SAMPLING, "{masks[0]} if {test} else {masks[1]}", "{masks[1]} if {test} else {masks[0]}", "q_learning"),
    Fault("softmax does not accumulate", SAMPLING, "{before} += {p}", "{before} = {p}", "actor_critic"),
    Fault("a value outlives a write", STATEMENTS, "self._forget(entry.table)\n        self.just", "self.just", "update {\nQ[s, a] += r - max(Q[s])\nQ[s, a] -= max(Q[s]) / 2\n}"),
    Fault("clearing clears nothing", TRACES, "if b != a and E[s, b]", "if b == a and E[s, b]", "target: sample\ntrace: clipped, clearing"),
    Fault("a deferred change is not decayed", FOLDS, 'Op("*", (change.variable, _DECAY))', "change.variable", "sarsa_lambda"),
    Fault("a deferred trace decays once a member", FOLDS, "Read(CHANGE, k), ir.ONE)", "Read(CHANGE, k), _DECAY)", "target: double\ntrace: accumulating"),
    Fault("a time limit terminates", LANE_STEP, "    truncated = cursor.step >= cursor.deadline\n", "    truncated = cursor.step >= cursor.deadline\n    terminated = terminated or truncated\n", "q_learning"),
    Fault("a time limit is seen late", LANE_STEP, "truncated = cursor.step >= cursor.deadline", "truncated = cursor.step > cursor.deadline", "sarsa_lambda"),
    Fault("Sarsa does not take its next action", LANE_STEP, "cursor.a = a_next = np", "a_next = np", "sarsa"),
    Fault("a lane keeps its last run's tables", LOOP, "rt.copy({{ views[buffer] }}, {{ fresh }})", "rt.copy({{ views[buffer] }}, {{ fresh }} if cursor.run < lanes else {{ views[buffer] }})", "q_learning"),
    Fault("a vector's maximum is its minimum", "runtime/rows.py", 'builder.fcmp_ordered(">", y, x)', 'builder.fcmp_ordered("<", y, x)', "q_learning"),
    Fault("a guess is trusted among ties", CHANCE, "candidates != 1 << np.int64(guesses[s])", "not candidates & 1 << np.int64(guesses[s])", "q_learning"),
    Fault("the last fold is skipped", LOOP, '{% if has("catch_up") %}', "{% if false %}", "sarsa_lambda"),
    Fault("noise uses the learner's stream", TABLE, "rt.normal(episodes.world_word(cursor.world_rng))", "rt.normal(rt.next_word(cursor.rng))", "q_learning"),
    Fault("the Agent counts each arrival twice", AGENT, "    if place[records.ARRIVED] != s:\n", "    if True:\n", "glie_sarsa"),
    Fault("the kernel does not check a'", KERNEL, "rt.check_action({{ legal }}, n_actions, s_next, a_next)", "pass", "sarsa"),
    Fault("first visit is every visit", HISTORY, "if not {{ history.updated }}[{{ visit() }}]:", "if True:", "monte_carlo"),
    Fault("first visits are never forgotten", HISTORY, "{{ history.updated }}[{{ visit() }}] = False", "pass", "monte_carlo"),
    Fault("over tiles, only the last tile makes a visit new", HISTORY, "{{ is_new }} |= not", "{{ is_new }} = not", "monte_carlo"),
    Fault("over tiles, a dutch mark is that of one tile", TILES, "if ir.marks_by_mean(spread.mark):", "if False:", "true_online_sarsa_lambda"),
    Fault("n steps are n + 1", HISTORY, "or {{ length }} >= ", "or {{ length }} > ", "n_step_sarsa"),
    Fault("planning takes a step too many", MODEL, "range(int(", "range(1 + int(", "dyna_q"),
    Fault("untried actions pay 1", MODEL, 'r="0.0"', 'r="1.0"', "dyna_q_plus"),
    Fault("a solver forgets gamma", SOLVER, "+ gamma * future", "+ 0.5 * future", "value_iteration"),
    Fault("an illegal action is explored", CHANCE, "rank -= 1 if legal[s, b] else 0", "rank -= 1", "q_learning"),
    Fault("one half-word is used twice", CHANCE, "np.int64(word >> np.uint64(32)) <", "np.int64(word & np.uint64(0xFFFFFFFF)) <", "q_learning"),
    Fault("a negative state is accepted", CHECKS, "if not 0 <= s_next < n_states:", "if not s_next < n_states:", "q_learning"),
    Fault("illegal actions are counted", NUMBERS, "count += 1.0 if legal[s, b] else 0.0", "count += 1.0", "expected_sarsa"),
    Fault("small traces are dropped", TRACES, "2.0**-60", "2.0**-20", "sarsa_lambda"),
    Fault("a trace is listed twice", TRACES, "listed + is_new", "listed + 1", "sarsa_lambda"),
    Fault("the list of traces is too short", "codegen/learner_parts.py", "(entries + 2, 2)", "(entries + 1, 2)", "sarsa_lambda"),
    Fault("the model keeps the last reward", MODELS, "(r - rewards[block, k]) / (count + 1)", "r - rewards[block, k]", "dyna_q"),
    Fault("the model loses a fifth outcome", MODELS, "while chained and", "while False and", "dyna_q"),
    Fault("a queued priority can fall", SWEEPING, "elif priorities[row] >= priority:", "elif priorities[row] == priority:", "prioritized_sweeping"),
    Fault("the heap ignores a last child", SWEEPING, "if child < length and", "if child < length - 1 and", "prioritized_sweeping"),
    Fault("an old predecessor stays linked", SWEEPING, "if links[row, TARGET] == target:", "if links[row, TARGET]:", "prioritized_sweeping"),
    Fault("a last outcome is never drawn", EPISODES, "for k in range(count - 1):", "for k in range(count - 2):", "q_learning"),
    Fault("a guide is read one cell late", EPISODES, "guide[np.uint64(2 * first) +", "guide[np.uint64(2 * first + (ticket < 2**31)) +", "q_learning"),
    Fault("sorted lanes are mixed up", EPISODES, "& (SORTED_LANES - 1), order", "& 3, order", "q_learning"),
    Fault("a short episode is not counted", LOOP, "{% endif %}:\n    cursor.episodes += 1", "{% endif %}:\n    pass", "q_learning"),
    Fault("a step back to its own row loses the old mask", SIMULATOR, "if s != cursor.s or cursor.status != records.RUNNING:", "if True:", "actor_critic"),
    Fault("a mask is not kept", SIMULATOR, "rt.copy({{ masks }}[cursor.s], {{ next_masks }}[cursor.s])", "pass", "q_learning"),
    Fault("hidden state loses its fraction", SIMULATOR, '"float64" if form.reals[k] else "int64"', '"int64"', "q_learning"),
    Fault("a Poisson draw is one too large", "runtime/counts.py", "        value += 1\n    return value", "        value += 1\n    return value + 1", "q_learning"),
    Fault("a length is one short", "codegen/measures.py", "cursor.step - cursor.point_began", "cursor.step - cursor.point_began - 1", "q_learning"),
    Fault("returns carry over", LOOP, "cursor.total = 0.0", "pass", "q_learning"),
    Fault("runs share a stream", EPISODES, "split(budget.agent_key, run)", "split(budget.agent_key, 0)", "q_learning"),
    Fault("the last bin is lost", LOOP, "min(cursor.bin_end + budget.bin_width, budget.steps)", "min(cursor.bin_end + budget.bin_width, budget.steps + budget.bin_width - 1)", "q_learning"),
]
# fmt: on
