"""What people do on the double's GitHub, and what they see there."""

import threading
from dataclasses import replace
from functools import wraps

from tests.support.github import state as st

MAINTAINER = "maintainer"

FLEET_LABELS = (
    *(f"queue/{name}" for name in ("queued", "claimed", "blocked", "parked")),
    *("status/blocked", "status/parked", "work/assigned"),
)


def exclusive(method):
    @wraps(method)
    def call(self, *args, **kwargs):
        with self._lock:
            return method(self, *args, **kwargs)

    return call


class World:
    def __init__(self):
        self._lock = threading.RLock()
        self._state = st.State()
        self._accounts = {}

    @exclusive
    def add_token(self, login, **rights):
        token = f"token-{len(self._accounts)}-for-tests"
        self._accounts[token] = st.Account(login, **rights)
        return token

    @exclusive
    def add_repo(self, name, *, labels=FLEET_LABELS, **settings):
        repo = st.Repo(name, roles={MAINTAINER: "write"}, **settings)
        self._state.repos[name.lower()] = repo
        for label in labels:
            self._state.label(repo, label)
        return repo

    @exclusive
    def repo(self, name):
        return self._state.repos.get(name.lower()) or self.add_repo(name)

    @exclusive
    def grant(self, repo, login, role, *, association=None):
        self.repo(repo).roles[login] = role
        self.repo(repo).associations[login] = association

    @exclusive
    def add_issue(self, repo, number, *, labels=(), author=MAINTAINER, **fields):
        home = self.repo(repo)
        item = home.items[number] = self._state.keep(st.Item(home, number, author=author, **fields))
        self.relabel(repo, number, add=labels)
        return item

    @exclusive
    def add_pull(self, repo, number, *, closes=(), **fields):
        pull = self.add_issue(repo, number, is_pull=True, **fields)
        for ref in closes:
            self.issue(*((repo, ref) if isinstance(ref, int) else ref)).closed_by.append(pull)
        return pull

    @exclusive
    def add_comment(self, repo, number, body, *, author=MAINTAINER, created_at=None):
        return self._state.add_comment(self.issue(repo, number), body, author, created_at).id

    @exclusive
    def delete_comment(self, comment_id):
        self._state.delete_comment(self._state.node(comment_id))

    @exclusive
    def relabel(self, repo, number, *, add=(), remove=()):
        item = self.issue(repo, number)
        st.remove_labels(item, [item.repo.labels.get(name.lower()) for name in remove])
        st.add_labels(item, [self._state.label(item.repo, name) for name in add])

    @exclusive
    def delete_label(self, repo, name):
        label = self.repo(repo).labels.pop(name.lower())
        del self._state.nodes[label.id]
        for item in self.repo(repo).items.values():
            st.remove_labels(item, [label])

    @exclusive
    def age(self, repo):
        """Make every update so far an old one."""
        for item in self.repo(repo).items.values():
            item.updated_at = "2020-01-01T00:00:00Z"

    def close(self, repo, number, state="closed"):
        self.issue(repo, number).state = state
        self.issue(repo, number).updated_at = st.now()

    def lock(self, repo, number):
        self.issue(repo, number).locked = True

    @exclusive
    def delete(self, repo, number):
        self._state.remove_item(self.issue(repo, number))

    @exclusive
    def transfer(self, repo, number, to_repo, to_number):
        """The issue and its comments get new ids. Labels that the new home lacks are dropped."""
        old, home = self.issue(repo, number), self.repo(to_repo)
        labels = [home.labels[key] for x in old.labels if (key := x.name.lower()) in home.labels]
        new = replace(
            old, serial=st.Node().serial, repo=home, number=to_number, labels=labels, comments=[]
        )
        home.items[to_number] = self._state.keep(new)
        for comment in old.comments:
            self._state.add_comment(new, comment.body, comment.author, comment.created_at)
        self._state.remove_item(old, moved_to=new)

    @exclusive
    def rename(self, repo, to_name):
        found = self._state.repos[to_name.lower()] = self.repo(repo)
        found.name = to_name

    @exclusive
    def issue(self, repo, number):
        return self._state.repos[repo.lower()].items[number]

    @exclusive
    def labels(self, repo, number):
        return {label.name for label in self.issue(repo, number).labels}

    @exclusive
    def comments(self, repo, number, *, author=None):
        return [c for c in self.issue(repo, number).comments if author in (None, c.author)]
