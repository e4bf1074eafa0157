"""Terminal tables, data files and the HTML pages."""
