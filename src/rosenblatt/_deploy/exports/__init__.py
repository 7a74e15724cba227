"""Writing a model for another runtime. `targets` lists the modules, one for each suffix."""
