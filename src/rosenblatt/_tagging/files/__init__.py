"""Files of sentences, for taggers."""
