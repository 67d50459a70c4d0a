"""The Markdown pages, cut into fenced blocks and the prose around them."""

import re
import textwrap
from dataclasses import dataclass

from harness import ROOT

FENCE = re.compile(r"^( *)```(\S*)[^\n]*\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
RUNNABLE = ("sh", "python", "sql")


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page}:{self.line}"


@dataclass(frozen=True)
class Page:
    name: str  # Its path from the checkout's root.
    text: str

    def __str__(self):
        return self.name

    @property
    def blocks(self):
        return [
            Block(self.name, self.text.count("\n", 0, m.start()) + 1, m[2], textwrap.dedent(m[3]))
            for m in FENCE.finditer(self.text)
        ]

    @property
    def prose(self):
        return FENCE.sub("", self.text)

    @property
    def links(self):
        prose = re.sub(r"`[^`]+`", "code", self.prose)
        return re.findall(r"\]\(([^)\s]+)\)", prose)

    @property
    def sections(self):
        """Pairs of a heading and the prose below it."""
        pieces = re.split(r"(?m)^#+ (.*)$", self.prose)
        return list(zip(pieces[1::2], pieces[2::2], strict=True))

    @property
    def anchors(self):
        """As GitHub makes them."""
        found = set()
        for heading, _ in self.sections:
            anchor = plain = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{plain}-{repeats}"
            found.add(anchor)
        return found


def code_spans(prose):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


def read_page(path):
    return Page(str(path.relative_to(ROOT)), path.read_text())


PAGES = [read_page(path) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])]
