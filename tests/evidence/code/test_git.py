import pytest

from repacket.errors import BadInput
from repacket.evidence.code.git import Repository


def test_objects_are_read_from_any_folder_and_not_from_the_work_tree(repo):
    commit = repo.commit({"a/ü b.py": "needle\n", "c.bin": b"\0needle", "empty": ""})
    (repo.path / "a/ü b.py").write_text("unsaved")
    repository = Repository(repo.path / "a")

    files = repository.files(commit)

    assert {path: blob.size for path, blob in files.items()} == {
        "a/ü b.py": 7,
        "c.bin": 7,
        "empty": 0,
    }
    assert list(repository.blobs(b.id for b in files.values())) == [b"needle\n", b"\0needle", b""]
    assert repository.grep(commit, ["needle", "-e"]) == ["a/ü b.py"]


def test_a_blob_that_the_clone_lacks_is_left_out(repo):
    commit = repo.commit({"a.py": "a\n", "b.py": "b\n"})
    blob = repo.git("rev-parse", "HEAD:b.py")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()

    assert list(Repository(repo.path).files(commit)) == ["a.py"]
    assert Repository(repo.path).head_of(blob, 10) is None


@pytest.mark.parametrize(
    "ref", ["--all", "--output=x", "nope", "", "^HEAD", "HEAD:a", "HEAD~..HEAD", "a\0"]
)
def test_what_is_not_one_commit_is_refused(repo, ref):
    repo.commit({"a": ""})
    repo.commit({"a": "b"})

    with pytest.raises(BadInput, match="has no commit"):
        Repository(repo.path).resolve(ref)


def test_a_folder_that_is_no_repository_is_named(tmp_path):
    with pytest.raises(BadInput, match="not a git repository"):
        Repository(tmp_path)


def test_remotes_are_names_without_credentials_origin_first(repo):
    for name, url in {
        "a": "git@github.com:acme/scp.git",
        "b": "ssh://git@git.acme.example:2222/acme/ssh",
        "c": "/srv/git/acme/local.git",
        "origin": "https://user:secret@github.com/acme/app.js.git/",
    }.items():
        repo.git("remote", "add", name, url)

    assert Repository(repo.path).remotes() == ["acme/app.js", "acme/scp", "acme/ssh"]


def test_the_default_ref_leaves_out_unpushed_commits(repo, tmp_path):
    pushed = repo.commit({"a": ""})
    repo.git("clone", "--quiet", ".", tmp_path / "clone")
    repo.git("-C", tmp_path / "clone", "commit", "--allow-empty", "--message", "Local")
    clone = Repository(tmp_path / "clone")

    assert clone.resolve(clone.default_ref()) == pushed
    assert Repository(repo.path).default_ref() == "HEAD"
