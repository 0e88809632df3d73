"""How a written XLSX sheet looks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Layout:
    """Columns are given by name, and the header is always frozen."""

    title: str = "Sheet1"
    widths: Mapping[str, float] = field(default_factory=dict)
    wrap: Collection[str] = ()
    drop_downs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Further worksheets by title, such as {"Rubric": text}.
    text_sheets: Mapping[str, str] = field(default_factory=dict)
