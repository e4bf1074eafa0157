"""Yes/no questions, and language models as forecasters."""
