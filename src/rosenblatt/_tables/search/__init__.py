"""The search that `auto` runs."""
