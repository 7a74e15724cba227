"""What the pictures and the pages of every subject share."""
