"""Files, tables, mappings, dates and units: what the readers of all problems share."""
