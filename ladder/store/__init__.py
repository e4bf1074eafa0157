"""Tables, and the as-of view."""
