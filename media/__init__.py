"""Reading and writing pictures, masks and videos, and their labels."""
