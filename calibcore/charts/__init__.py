"""Functions from a DataFrame to an Altair chart. Pages and exports both use them."""
