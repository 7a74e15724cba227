"""The frames and the animation of a trace."""
