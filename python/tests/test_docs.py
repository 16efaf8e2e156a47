"""The page of docs and the examples do what they say."""

import re
import runpy
from pathlib import Path

import flatwork as fw


def test_every_block_of_the_docs_runs(repository: Path) -> None:
    page = repository / "docs/python.md"
    text, names = page.read_text(), {"__name__": "__main__"}
    blocks = list(re.finditer(r"```python\n(.*?)```", text, re.DOTALL))
    assert len(blocks) > 5
    for block in blocks:
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], page, "exec"), names)


def test_the_docs_name_every_operation(repository: Path) -> None:
    words = set(re.findall(r"\w+", (repository / "docs/python.md").read_text()))
    names = {*fw.__all__, *fw.graph.__all__, *dir(fw.Array), *dir(fw.Option)}
    assert {name for name in names if not name.startswith("_")} - words == set()


def test_a_gat_learns_cora(repository: Path, data: Path) -> None:
    assert runpy.run_path(str(repository / "python/examples/gat.py"))["train"](data / "cora") >= 0.81
