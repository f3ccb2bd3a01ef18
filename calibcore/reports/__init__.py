"""Results in words and on paper: sentences, LaTeX tables and the HTML report."""
