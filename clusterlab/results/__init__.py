"""What users hold: segments and the results of each step, joining the numbers to their display."""
