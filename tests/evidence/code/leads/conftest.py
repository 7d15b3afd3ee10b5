import pytest

from repacket.evidence.code.git import Repository
from repacket.evidence.code.leads import LeadFinder
from tests.support.git_repo import GitRepo

SHOP = {
    "README.md": "# Shop\n\nInstall the shop, then seed the catalogue.\n",
    "shop/__init__.py": "from shop.pricing import apply_discount\n",
    "shop/pricing.py": '''"""Prices."""

ROUNDING = 2


def net_price(item):
    return round(item.gross / 1.2, ROUNDING)


def apply_discount(total, coupon):
    if coupon.percent > 100:
        raise ValueError(f"coupon {coupon.code} is worth more than the order")
    return total * (1 - coupon.percent / 100)
''',
    "shop/checkout.py": """from shop.pricing import apply_discount


def pay(basket, coupon):
    total = apply_discount(basket.total, coupon)
    return basket.card.charge(total)
""",
    "shop/shipping.py": """def parcel_weight(items):
    return sum(item.grams for item in items)


def choose_carrier(parcel, country):
    return "post" if country == "DE" else "freight"
""",
    "web/session.ts": """export class Session {
  constructor(private store: Store) {}
}

export const refreshToken = async (session: Session) => {
  const maxIdleSeconds = 300;
  return session.renew(maxIdleSeconds);
};
""",
    "tests/test_pricing.py": """def test_apply_discount():
    assert apply_discount(10, coupon(50)) == 5
    assert apply_discount(10, coupon(0)) == 10
""",
    "tests/test_delivery.py": "def test_abroad():\n    assert choose_carrier(None, 'FR')\n",
}


@pytest.fixture
def repo(tmp_path):
    return GitRepo(tmp_path / "repo")


@pytest.fixture
def finder_of(repo):
    """A finder over the shop and some more files."""

    def build(files=None, cache_dir=None):
        return LeadFinder(Repository(repo.path), repo.commit(SHOP | (files or {})), cache_dir)

    return build


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("shop"))
    return LeadFinder(Repository(repo.path), repo.commit(SHOP))


@pytest.fixture(scope="session")
def shop_files():
    return SHOP
