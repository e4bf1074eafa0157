"""A file per outside service, each planning jobs that return rows for the store."""
