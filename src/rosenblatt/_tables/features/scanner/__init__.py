"""From a text's bytes to its terms: the compiled form of the tokeniser in `_runtime/tokens.py`.

`folding` folds the characters and notes each byte's kind, `cutting` finds the tokens from those
kinds, and `scanner` looks each different term up in the table of `nodes`.
"""
