"""What must hold whatever fails, in the simulation and among real processes alike.

A batch is `size` consecutive ids, published as one commit.
"""

import collections
from dataclasses import dataclass, field


@dataclass
class Checker:
    size: int
    acknowledged: set = field(default_factory=set)
    tried: set = field(default_factory=set)
    seen: set = field(default_factory=set)

    def ids(self, batch):
        return range(batch * self.size, (batch + 1) * self.size)

    def required(self):
        """The batches that a read which begins now must see."""
        return self.acknowledged | self.seen

    def check_read(self, ids, required):
        assert len(set(ids)) == len(ids), "a row is there twice"
        rows = collections.Counter(value // self.size for value in ids)
        assert set(rows.values()) <= {self.size}, "a commit is there in part"
        assert not set(rows) - self.tried, "there are rows that no one published"
        assert not required - set(rows), f"commits are lost: {required - set(rows)}"
        self.seen = self.seen | set(rows)

    def replay(self, history):
        """Checks the events of a simulation."""
        reads = {}
        for kind, *details in history:
            match kind:
                case "tried":
                    self.tried.update(details)
                case "acknowledged":
                    self.acknowledged.update(details)
                case "read begins":
                    reads[details[0]] = self.required()
                case "read ends":
                    self.check_read(details[1], reads.pop(details[0]))
                case "ZooKeeper's data and a disk are lost":
                    # Only an acknowledgement promises that a commit is safe from this.
                    self.seen = set()
                case _:
                    raise ValueError(kind)

    @staticmethod
    def check_end(healthy, files):
        """`files` gives for each the nodes that are `wanted` and the checksums that are `held`."""
        for name, file in files.items():
            assert set(file["held"]) == set(file["wanted"]), f"{name} is misplaced: {file}"
            assert len(set(file["held"].values())) == 1, f"the copies of {name} differ: {file}"
        assert healthy, "the cluster has not returned to healthy"
