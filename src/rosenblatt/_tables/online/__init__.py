"""Learning a table online: from records, frames or a pipe, with features that grow."""
