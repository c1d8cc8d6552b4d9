"""Reading and writing pictures and their labels."""
