"""Setting problems to be worked by hand, and marking the answers."""
