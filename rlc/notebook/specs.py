"""A spec's display: its equations, as Markdown with LaTeX in it."""

from rlc import ir
from rlc.notation.equations import markdown_sections
from rlc.notebook.markup import NO_MATHS, Bundle, escaped
from rlc.project import configure

MAX_CHARACTERS = 20_000  # a browser takes seconds to typeset more


def display_spec(spec: ir.Spec) -> Bundle:
    configured = configure(spec)
    summary = f": {escaped(spec.summary)}" if spec.summary else ""
    parts = [f'<p class="{NO_MATHS}"><strong>{escaped(spec.name)}</strong>{summary}</p>']
    for section in markdown_sections(configured.spec, configured.numbers):
        if sum(map(len, parts)) + len(section) > MAX_CHARACTERS:
            parts.append("The rest is too long to show: `rlc.explain` gives it all.")
            break
        parts.append(section)
    return {"text/markdown": "\n\n".join(parts)}
