"""How accurate and how well calibrated a list is."""
