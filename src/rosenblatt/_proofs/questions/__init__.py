"""The public questions: separability, margins, quasi-separation and the fewest errors."""
