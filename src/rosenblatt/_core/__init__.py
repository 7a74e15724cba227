"""Learning on matrices: the update rules, the weights and models, the engine and its loop."""
