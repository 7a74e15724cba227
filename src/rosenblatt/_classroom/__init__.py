"""For students and teachers: traces, homework, and their pictures and pages."""
