"""The code that goes into each export. The library never runs it.

In Python it may use only the standard library, and those definitions of ours that do the same.
"""
