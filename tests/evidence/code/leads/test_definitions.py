import pytest

from repacket.evidence.code.leads.definitions import defined_names, definitions

# Each defines `run` on lines 2 to 4.
SAMPLES = [
    ("a.py", "class A:\n    async def run(self):\n        a()\n        b()\n"),
    ("a.js", "class A {\n  async run(x) {\n    a();\n  }\n}\n"),
    ("a.js", "// a\nA.prototype.run = function (x) {\n  a();\n};\n"),
    ("a.ts", "// é\nexport const run = async (x: X): Promise<void> => {\n  a();\n};\n"),
    ("a.ts", "// a\nexport interface run {\n  a: string;\n}\n"),
    ("a.tsx", "// a\nconst run = memo(() => {\n  return <p />;\n});\n"),
    ("a.go", "package a\nfunc (s *Server) run(x int) error {\n\treturn nil\n}\n"),
    ("a.rs", "impl A {\n    pub(crate) async fn run<T>(x: T) {\n        a();\n    }\n}\n"),
    ("A.java", "class A {\n  @Override public int run(int x) throws E {\n    return 1;\n  }\n}\n"),
    ("a.cs", "class A {\n  public void run()\n  {\n  }\n}\n"),
    ("a.c", "struct task *next;\nstatic char *run(int x)\n{\n}\n"),
    ("a.c", "// a\n#define run(x) \\\n  a(x); \\\n  b(x)\n"),
    ("a.cpp", "// a\nint &A::run(int x) const {\n  return y;\n}\n"),
    ("a.rb", "class A\n  def self.run\n    a\n  end\nend\n"),
    ("a.php", "<?php\nfunction run($x) {\n  a();\n}\n"),
    ("a.kt", "// a\nfun run(x: Int) {\n  a()\n}\n"),
    ("a.swift", "// a\nfunc run(x: Int) {\n  a()\n}\n"),
    ("a.scala", "// a\ndef run(x: Int) = {\n  a()\n}\n"),
    ("a.lua", "-- a\nfunction M.run(x)\n  a()\nend\n"),
    ("a.sol", "contract A {\n  function run() public {\n    a();\n  }\n}\n"),
    ("a.sh", "# a\nrun() {\n  a\n}\n"),
]


@pytest.mark.parametrize(("path", "code"), SAMPLES)
def test_parser_gives_name_and_lines(path, code):
    assert [found for found in definitions(path, code) if found.name != "A"] == [("run", 2, 4)]


@pytest.mark.parametrize(("path", "code"), SAMPLES)
def test_quick_guess_finds_what_the_parser_does(path, code):
    assert "run" in defined_names(code)


@pytest.mark.parametrize(
    "code",
    [
        "if (ready) {\n  run(x);\n}\n",
        "const run = require('run');\n",
        "if (ready) {\n  const ids = tasks.map((task) => task.id);\n}\n",
    ],
)
def test_use_is_no_definition(code):
    assert definitions("a.js", code) == []
    assert defined_names(code) == []


def test_broken_file_keeps_the_definitions_that_parse():
    assert ("run", 1, 2) in definitions("a.py", "def run():\n    a()\n\n)))(((\n")
