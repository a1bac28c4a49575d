"""Writes docs/reference.md from the headers. With --check, fails if the page is out of date."""

import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "reference.md"

# The headers are formatted, so a declaration in a namespace starts its line.
TYPE = re.compile(r"(?:struct|class|enum class|concept|using) (?:\[\[.*?\]\] )?(\w+)(?: [{:=]|$)")
CONSTANT = re.compile(r"inline constexpr [^(=]*?(\w+)(?:;|\{| =)")
FUNCTION = re.compile(r"(?:\[\[\w+\]\] )?(?:[\w:]+(?:<.*?>|\(auto\))?[&*]? )+(\w+)\(")
NAMESPACE = re.compile(r"(?:inline )?namespace ([\w:]*).*?\{( +//.*)?$")
OP_MEMBER = re.compile(r"static constexpr (const char\* name|(detail::)?(Type infer|Value record))")

INTRODUCTION = """\
# API reference

Every public name, by the header that declares it. The comment at a declaration is its contract,
and the pages beside each heading explain the rest. All are in the namespace `tenon`; whatever is in
`tenon::detail` may change. Where a signature shows such a type, pass a tensor, a number or an
`init::` value as the manual does, and don't name the type.

`./dev format` writes this page.
"""

OP_TYPES = """
## Op types

An `Expr<Op, Operands...>` shows one of these. Their names are public, and their members are not.
After `using namespace tenon`, a global type of your own with such a name is written `::Sum`.

"""

# A title, what to include, the starts of the headers' paths, and the pages.
SECTIONS = [
    ("Graphs", "tenon", "core/ graph/ compile/ version", "graphs installing"),
    ("Ops", "tenon", "ops/", "ops loops"),
    ("Layers and losses", "tenon", "nn/", "layers recurrent seq2seq"),
    ("Optimizers", "tenon", "optim/", "optimizers"),
    ("Models", "tenon", "runtime/ cpu/", "models devices"),
    ("GPUs", "cuda", "cuda/", "gpu"),
    ("Files", "io", "io/", "checkpoints arrays tensorboard"),
    ("Text", "text", "text/", "sequence-tools"),
    ("Signals", "signal", "signal/", "audio"),
    ("Inspecting", "inspect", "inspect/", "inspecting"),
    ("Export", "export", "export/", "export"),
    ("Sound files", "audio", "data/audio/", "audio"),
    ("Tables", "csv", "data/csv/", "tables"),
    ("Images", "image", "data/image/", "images"),
    ("Preprocessing", "preprocess", "data/preprocess/", "preprocessing"),
    ("Data", "data", "data/", "data datasets"),
    ("Pipelines", "pipeline", "pipeline/", "pipelines"),
    ("Training", "train", "train/", "training"),
    ("Reinforcement learning, in `tenon::rl`", "rl", "rl/", "reinforcement-learning"),
    ("Federated averaging", "federated", "distributed/federated/", "federated"),
    ("Many processes", "distributed", "distributed/", "distributed"),
    ("Search", "tune", "tune/", "search"),
]


def is_op(lines: list[str], start: int) -> bool:
    end = next(i for i in range(start, len(lines)) if re.match(r"\};|\S.*\};$", lines[i]))
    members = "\n".join(lines[start:end])
    return bool(OP_MEMBER.search(members)) or bool(re.search(r": detail::\w*Reducer", lines[start]))


def public_names(header: Path, *, of_ops: bool) -> Iterator[str]:
    namespaces: list[str] = []
    lines = header.read_text(encoding="utf-8").splitlines()
    for number, line in enumerate(lines):
        if opened := NAMESPACE.match(line):
            namespaces += [opened[1].removesuffix("::inline")]
        elif re.match(r"\} +// (inline )?namespace", line):
            namespaces.pop()
        elif namespaces[:1] in (["tenon"], ["tenon::rl"]) and "detail" not in str(namespaces):
            found = TYPE.match(line) or CONSTANT.match(line) or FUNCTION.match(line)
            if found and of_ops == (line.startswith("struct") and is_op(lines, number)):
                yield ("init::" if namespaces[-1] == "init" else "") + found[1]


def page_link(name: str) -> str:
    title = (PAGE.parent / f"{name}.md").read_text(encoding="utf-8").partition("\n")[0]
    return f"[{title.removeprefix('# ')}]({name}.md)"


def page() -> str:
    rows = {}
    ops: set[str] = set()
    for library in (ROOT / "include" / "tenon", ROOT / "cuda" / "tenon"):
        for header in sorted(path for path in library.rglob("*") if path.is_file()):
            ops.update(public_names(header, of_ops=True))
            if names := dict.fromkeys(public_names(header, of_ops=False)):
                short = header.relative_to(library).as_posix()
                link = f"[{short}](../{header.relative_to(ROOT).as_posix()})"
                rows[short] = f"| {link} | {', '.join(f'`{name}`' for name in names)} |\n"
    text = INTRODUCTION
    for title, include, starts, pages in SECTIONS:
        links = ", ".join(map(page_link, pages.split()))
        text += f"\n## {title}\n\n`<tenon/{include}.hpp>`; see {links}.\n\n"
        text += "| header | names |\n|---|---|\n"
        text += "".join(rows.pop(each) for each in [*rows] if each.startswith((*starts.split(),)))
    if rows:
        sys.exit(f"{__file__}: no section takes {', '.join(rows)}")
    return text + OP_TYPES + textwrap.fill(", ".join(f"`{op}`" for op in sorted(ops)), 100) + "\n"


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit("docs/reference.md is out of date; run ./dev format")
