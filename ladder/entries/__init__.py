"""Cases, entries and tasks, and the entries that serve every task."""
