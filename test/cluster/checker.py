"""What must hold whatever fails. A batch is `size` consecutive ids, published as one commit."""

import collections
from dataclasses import dataclass, field


@dataclass
class Checker:
    size: int
    acknowledged: set = field(default_factory=set)
    tried: set = field(default_factory=set)

    def ids(self, batch):
        return range(batch * self.size, (batch + 1) * self.size)

    def check_read(self, ids, required):
        """`required` are the batches acknowledged, or seen, before the read began.

        Returns the batches that it saw.
        """
        assert len(set(ids)) == len(ids), "a row is there twice"
        rows = collections.Counter(value // self.size for value in ids)
        assert set(rows.values()) <= {self.size}, "a commit is there in part"
        assert not set(rows) - self.tried, "there are rows that no one published"
        assert not required - set(rows), f"commits are lost: {required - set(rows)}"
        return set(rows)
