"""Recording a run update by update, and showing it as a table."""
