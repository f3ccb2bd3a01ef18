"""Any table in or out: files, folders, archives and DataFrames."""
