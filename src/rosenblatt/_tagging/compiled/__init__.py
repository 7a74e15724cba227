"""The compiled parts of tagging: making and finding keys, and Viterbi's algorithm."""
