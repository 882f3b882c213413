"""The steps of trainer/check-gpu. They import nothing but the standard library."""
