"""Separability, margins and bounds. Floating point proposes; exact arithmetic decides."""
