"""Making a model fit `max_size`: prune it, train what is left again, and round its weights."""
