"""Issues on GitHub or GitHub Enterprise."""

from repacket.tracker.github.tracker import GitHubTracker

__all__ = ["GitHubTracker"]
