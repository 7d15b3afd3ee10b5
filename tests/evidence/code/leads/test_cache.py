from concurrent.futures import ThreadPoolExecutor

import pytest

from repacket.evidence.code.git import Repository
from repacket.evidence.code.leads import LeadFinder, cache
from repacket.evidence.code.leads.index import build_index

ISSUE = "Wrong total\n`apply_discount` ignores the coupon."


@pytest.fixture
def cache_dir(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def built(repo, shop_files):
    return build_index(Repository(repo.path), repo.commit(shop_files))


def entries(cache_dir):
    return sorted(entry.name.partition("-")[2] for entry in (cache_dir / "leads").iterdir())


def find(repo, cache_dir):
    return LeadFinder(Repository(repo.path), "HEAD", cache_dir).find(ISSUE)


def test_kept_index_is_not_built_again(built, cache_dir):
    cache.cached_index(cache_dir, "key", lambda: built)

    assert cache.cached_index(cache_dir, "key", pytest.fail).files == built.files


def test_kept_index_gives_the_same_leads(finder_of, repo, cache_dir):
    leads = finder_of(cache_dir=cache_dir).find(ISSUE)

    assert leads
    assert find(repo, cache_dir) == leads


def test_branch_that_moved_gets_a_new_index(finder_of, repo, cache_dir, shop_files):
    finder_of(cache_dir=cache_dir).find(ISSUE)
    repo.commit({"shop/pricing.py": None, "shop/money.py": shop_files["shop/pricing.py"]})

    assert find(repo, cache_dir)[0].path == "shop/money.py"


@pytest.mark.parametrize("content", [b"", b"\x93NUMPY", None])
def test_damaged_entry_is_built_again(finder_of, repo, cache_dir, content):
    leads = finder_of(cache_dir=cache_dir).find(ISSUE)
    (entry,) = (cache_dir / "leads").iterdir()

    for file in [entry / "files.json", *entry.glob("text.*")]:
        intact = file.read_bytes()
        file.unlink() if content is None else file.write_bytes(content)
        assert find(repo, cache_dir) == leads
        assert file.read_bytes() == intact


def test_cache_that_cannot_be_written_costs_only_time(finder_of, cache_dir):
    cache_dir.write_text("a file, not a folder")

    assert finder_of(cache_dir=cache_dir).find(ISSUE)[0].path == "shop/pricing.py"


def test_entry_used_longest_ago_makes_room(built, cache_dir, monkeypatch):
    cache.cached_index(cache_dir, "a", lambda: built)
    size = sum(file.stat().st_size for file in cache_dir.glob("leads/*/**/*"))
    monkeypatch.setattr(cache, "MAX_BYTES", size * 2.5)

    for key in ("b", "a", "c"):
        cache.cached_index(cache_dir, key, lambda: built)

    assert entries(cache_dir) == ["a", "c"]


def test_slower_of_two_writers_leaves_the_first_entry(built, cache_dir):
    def overtaken():
        return cache.cached_index(cache_dir, "key", lambda: built)

    assert cache.cached_index(cache_dir, "key", overtaken).files == built.files
    assert entries(cache_dir) == ["key"]


def test_finders_that_start_together_agree(finder_of, repo, cache_dir):
    leads = finder_of().find(ISSUE)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(find, [repo] * 4, [cache_dir] * 4)) == [leads] * 4
    assert len(entries(cache_dir)) == 1
