"""What a job calls. It needs only the standard library, of Python 3.8 or later."""
