"""The course kit: the questions for students, and the checking of their own code."""
