"""For Jupyter: the `%%rlc` magic, what objects display, and the lexer that colours specs."""
