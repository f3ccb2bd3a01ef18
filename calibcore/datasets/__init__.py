"""Pre-processing: the catalogue, reading files, cleaning, filtering and splitting."""
