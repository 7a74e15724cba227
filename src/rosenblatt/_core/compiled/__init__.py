"""Compiled code. Nothing here checks bounds or allocates: callers do both."""
