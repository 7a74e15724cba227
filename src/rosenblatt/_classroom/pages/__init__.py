"""The HTML and LaTeX of a trace, of the playground and of problem sheets."""
