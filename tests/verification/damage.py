"""Spec text with the kinds of damage that typing, pasting and merging do."""

import re
from random import Random

from rlc import ir
from rlc.codegen import Variant, generate
from rlc.project import parse_spec, shipped_specs
from rlc.support.diagnostics import SpecError
from tests.verification.drafts import draft

SHIPPED = [path.read_text(encoding="utf-8") for path in shipped_specs().values()]
_TOKEN = re.compile(r"[^\W\d]\w*'?|[\d.]+|\s+|.")
WORDS = sorted({token for text in [*SHIPPED, *map(draft, range(20))] for token in _TOKEN.findall(text)})
ODDITIES = [*"\"'\\\t\r\0\x0c\ufeff\u00a0\u2212\u2032\u2028²γλ∞é😀{}[](),:#", '"""', "1e999", "1e-999", "9" * 400]
ODDITIES += ["inf", "0/0", "-1", "(" * 300, "-" * 300, "E", "G", "tau", "other", "double", "under", "__import__"]


def damaged(seed):
    random = Random(seed)
    text = random.choice(SHIPPED) if random.random() < 0.6 else draft(seed)
    text = re.sub(r"#.*", "", text) if random.random() < 0.9 else text
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        text = _damage(text, random)
    return text


def _damage(text, random):
    split = random.choice([_TOKEN.findall] * 4 + [list, lambda text: text.splitlines(keepends=True)])
    parts = split(text) or [""]
    here, there = random.randrange(len(parts)), random.randrange(len(parts))
    match random.choice(["drop", "repeat", "swap", "cut", "oddity", "foreign", "word", "word", "rename", "rename"]):
        case "drop":
            del parts[here]
        case "repeat":
            parts.insert(there, parts[here])
        case "swap":
            parts[here], parts[there] = parts[there], parts[here]
        case "cut":
            del parts[here:]
        case "oddity":
            parts[here : here + random.randint(0, 1)] = [random.choice(ODDITIES)]
        case "foreign":
            return text + random.choice(random.choice(SHIPPED).splitlines(keepends=True))
        case "word":
            parts[here] = random.choice(WORDS)
        case "rename":  # keeps the syntax sound, so that the checker is reached
            names = [match.span() for match in re.finditer(r"[A-Za-z]\w*'?|\d[\d.]*", text)] or [(0, 0)]
            first, last = random.choice(names)
            return text[:first] + random.choice([word for word in WORDS if word[0].isalnum()]) + text[last:]
    return "".join(parts)


def is_refused(text):
    """Whether the text gets diagnostics. If not, every kind of module that it renders to is valid Python."""
    try:
        spec = parse_spec(text)
    except SpecError as error:
        assert error.diagnostics and all(found.message and found.fix for found in error.diagnostics)
        assert re.match(r"spec\.rlc:\d+:\d+: error: ", str(error))
        return True
    train = Variant("train", "given", n_actions=3, interleaved=True, defers_fold=True, environment="table")
    for variant in [Variant("solver")] if isinstance(spec, ir.Solver) else [Variant(), Variant("agent", "all"), train]:
        compile(generate(spec, variant).text, "generated", "exec")
    return False
