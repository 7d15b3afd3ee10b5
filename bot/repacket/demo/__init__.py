"""The founding case, staged on a throwaway queue, repository and store."""
