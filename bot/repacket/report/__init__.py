"""What people read: the issue comment, the job summary and terminal output."""
