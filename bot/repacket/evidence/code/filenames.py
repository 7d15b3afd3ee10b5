"""Whether a word is the name of a file, judged without a repository."""

import re

# Suffixes that are seldom anything else, so a bare name is enough.
_SUFFIXES = frozenset(
    """adoc asm astro bash bat bazel bzl cc cfg cjs clj cljc cljs cmake coffee cpp cr cs cshtml
    csproj css cts cu cuh cxx dart dockerfile ejs el elm erb erl ex exs f90 feature fish fs fsx
    gemspec gleam glsl go gql gradle graphql groovy haml hbs hcl hh hpp hrl hs htm html hxx ini
    ipynb j2 java jinja jl js json json5 jsonc jsx kt kts less liquid lisp lua md mdc mdx mjs mk ml
    mli mm mts nim nix php pl plist pm prisma proto ps1 psm1 pug pxd py pyi pyx rake razor rb rkt
    rmd rs rst sass sbt scala scm scss sh sln sol sql svelte swift tcl tex tf tfvars tmpl toml tpl
    ts tsx twig txt vb vim vue wgsl xaml xml yaml yml zig zsh""".split()  # noqa: SIM905
)
# Suffixes that are also common as attributes: `self.c`, `mutex.lock`, `settings.conf`.
_WEAK_SUFFIXES = frozenset("c conf h lock m mod properties r s sum v".split())  # noqa: SIM905
_NOT_SOURCE = frozenset(
    """ai app bin com db dev dll dylib edu exe gif gov gz internal io jar jpeg jpg local log mov mp4
    net node org pdf png so sock sqlite tar tgz wasm webp whl zip""".split()  # noqa: SIM905
)
_WHOLE_NAME = re.compile(
    r"(?:Docker|Container|Make|GNUmake|Gem|Rake|Jenkins|Just|just|Proc|Vagrant|Pod|Caddy|Tilt|Pip)"
    r"file(?:\.[a-z]+)?|CODEOWNERS|go\.(?:mod|sum)|(?:Cargo|yarn|bun|uv|poetry|flake)\.lock"
    r"|\.(?:[a-z]+(?:rc|ignore)|env(?:\.[a-z]+)?|editorconfig|gitattributes|gitmodules)"
)
_PRODUCT = re.compile(
    r"(?:node|next|nuxt|vue|react|express|nest|three|d3|chart|ember|angular|backbone|moment|day"
    r"|solid|alpine|p5|pdf|discord|ethers|web3|highlight|xterm|transformers|auth|video)\.js"
    r"|(?:llama|whisper)\.cpp|(?:docs|crates)\.rs|(?:bun|brew|astral|esm)\.sh|discord\.py",
    re.IGNORECASE,
)
_ATTRIBUTE = re.compile(
    r"(?:self|this|cls|res|resp|response|req|request|ctx|r|e|event|msg|np|pd|os|sys|\$)\.", re.I
)
_ATTRIBUTE_SUFFIXES = _WEAK_SUFFIXES | {"json", "html", "xml", "sql", "css", "el", "fs", "feature"}
# Some suffixes are also countries' domains.
_HOST = re.compile(
    r"(?:(?:www|api)\.[\w-]+|.+@[a-z][\w.-]*)\.(?:cc|md|ml|pl|pm|py|rs|sh|tf)(?::\d+)?"
    r"|[a-z\d-]+\.[a-z\d.-]+\.(?:cc|md|ml|pl|pm|py|rs|sh|tf):(?:80|443|8080|8443)"
)
_KIND_OF_FILE = re.compile(r"\.(?:d|test|spec|min|config|stories)\.\w+")
_WEB_ADDRESS = re.compile(r"[\w.-]+\.(?:com|org|net|io|dev|ai|app|co)/")
_SCRIPT = re.compile(r"(?:\./)?(?:bin|scripts?|hooks|\.husky)/[\w-]+")
_VERSION = re.compile(r"v?\d+\.[\d.]+")
_FOLDER = re.compile(r"[/\\]")


def is_file_name(path: str, *, line: int | None, in_code: bool) -> bool:
    """A line number or a code span lets a less typical name count."""
    *folders, name = _FOLDER.split(path)
    has_line = line is not None
    if not has_line and (path.startswith("~") or _WEB_ADDRESS.match(path)):
        return False
    if _WHOLE_NAME.fullmatch(name):
        return True
    stem, _, suffix = name.rpartition(".")
    if not stem.strip("."):
        return has_line and bool(_SCRIPT.fullmatch(path))
    if suffix not in ("R", "Rmd", "S", "F90") and not suffix.islower():
        return False  # `pkg.Go`, or a sentence that lost its space
    suffix = suffix.lower()
    known = suffix in _SUFFIXES or suffix in _WEAK_SUFFIXES
    if _PRODUCT.fullmatch(name) and not has_line:
        return name.islower() and bool(folders or (in_code and suffix == "js"))
    if folders:
        plausible = suffix.isalnum() and suffix[0].isalpha() and len(suffix) <= 8
        return known or (has_line and plausible and suffix not in _NOT_SOURCE)
    if not known or _VERSION.fullmatch(stem):
        return False
    if _HOST.fullmatch(f"{name}:{line}" if line else name) or _KIND_OF_FILE.fullmatch(name):
        return False
    if has_line:
        return True
    if _ATTRIBUTE.match(name) and (
        suffix in _ATTRIBUTE_SUFFIXES or stem.split(".")[0] in ("self", "this")
    ):
        return False
    return suffix in _SUFFIXES or (suffix in ("c", "h") and len(stem) > 2 and "." not in stem)
