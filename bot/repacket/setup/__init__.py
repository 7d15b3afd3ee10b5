"""What `init` installs and writes, and what `doctor` checks."""
