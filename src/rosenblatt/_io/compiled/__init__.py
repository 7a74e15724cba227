"""Compiled parsers of numbers. Each is tested against a plain one."""
