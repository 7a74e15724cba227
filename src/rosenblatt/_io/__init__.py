"""Reading tables and sparse rows from files and frames, and writing files safely."""
