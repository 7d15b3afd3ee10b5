"""Redraw demo.svg from what the demo prints: python docs/draw_demo.py"""

import io
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.text import Text

from repacket.demo.play import play

said: list[str] = []
with TemporaryDirectory() as folder:
    play(Path(folder), said.append)

console = Console(record=True, width=110, file=io.StringIO())
up_to_the_comment = "\n".join(said).partition("5. The comment")[0]
console.print(
    Text.from_ansi(f"$ repacket demo\n{up_to_the_comment}"), no_wrap=True, overflow="ellipsis"
)
svg = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title="repacket"), flags=re.DOTALL)
Path(__file__).with_name("demo.svg").write_text(svg, "utf-8")
