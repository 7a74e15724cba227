"""What every part shares: errors, settings, what works with what, safe text, the memory guard."""
