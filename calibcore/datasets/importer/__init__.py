"""From users' tables to rows: which column plays which role, and what is cleaned away."""
