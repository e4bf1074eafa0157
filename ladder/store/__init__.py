"""The SQLite store, its as-of view, import and export."""
