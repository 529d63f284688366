"""Labels that arrive after their events, or never. Times are the records' own, in milliseconds."""
