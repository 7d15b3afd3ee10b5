from tests.support.github.double import GitHubDouble, Request

__all__ = ["GitHubDouble", "Request"]
