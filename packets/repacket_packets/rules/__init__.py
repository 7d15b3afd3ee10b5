"""The rules that find defects and mend them. Nothing here is public."""
