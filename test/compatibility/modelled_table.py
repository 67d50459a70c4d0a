"""Makes each change to a real table and to a list of dictionaries, which says what it must hold."""

import pyarrow as pa


class ModelledTable:
    def __init__(self, cluster, name, columns, keys=()):
        self.cluster = cluster
        self.name = name if "." in name else f"default.{name}"
        self.columns = dict(columns)
        self.keys = list(keys)
        self.rows = []
        self.versions = []  # The retained ones.

    def commit(self, change):
        self.versions.append(
            {
                "version": self.versions[-1]["version"] + 1 if self.versions else 1,
                "change": change,
                "keys": list(self.keys),
                "rows": self.as_arrow(self.rows),
            }
        )

    def as_arrow(self, rows):
        """A column that a row lacks is NULL, and one that the table lacks is left out."""
        return pa.Table.from_pylist(rows, pa.schema(self.columns))

    def run(self, command, *flags, change=None):
        """For a command that makes a version, once the model has taken its effect."""
        self.cluster.run(*command.split(), self.name, *flags)
        self.commit(change or command)

    def publish(self, rows, *flags, change="append"):
        """Gives the input file."""
        if not self.versions:
            change = "create"
            flags += ("--shard-by", ",".join(self.keys)) if self.keys else ()
        self.rows = self.rows + rows
        path = write_arrow(self.cluster.home.parent / "input.arrow", self.as_arrow(rows))
        self.run("publish", path, *flags, change=change)
        return path

    def overwrite(self, rows):
        self.rows = []
        self.publish(rows, "--overwrite", change="overwrite")

    def replace(self, where, matches, rows):
        self.rows = [row for row in self.rows if not matches(row)]
        self.publish(rows, "--replace-where", where, change="replace")

    def upsert(self, rows, key, order):
        latest = {}
        for row in self.rows + rows:
            if row[order] >= latest.get(row[key], row)[order]:
                latest[row[key]] = row
        self.rows = list(latest.values())
        path = write_arrow(self.cluster.home.parent / "input.arrow", self.as_arrow(rows))
        self.run("publish", path, change="replace")

    def delete(self, where, matches):
        self.rows = [row for row in self.rows if not matches(row)]
        self.run("delete", "--where", where)

    def add_column(self, column, arrow_type, type_name):
        self.columns[column] = arrow_type
        self.run("alter", "--add", f"{column}={type_name}")

    def widen_column(self, column, arrow_type, type_name):
        self.columns[column] = arrow_type
        self.run("alter", "--widen", f"{column}={type_name}")

    def drop_column(self, column):
        del self.columns[column]
        self.rows = self.as_arrow(self.rows).to_pylist()
        self.run("alter", "--drop", column)

    def rename_column(self, old, new):
        def renamed(fields):
            return {new if name == old else name: value for name, value in fields.items()}

        self.columns = renamed(self.columns)
        self.rows = [renamed(row) for row in self.rows]
        self.keys = [new if key == old else key for key in self.keys]
        self.run("alter", "--rename", f"{old}={new}")

    def rename(self, name):
        self.run("rename", name)
        self.name = f"default.{name}"

    def rollback(self, number):
        [old] = [version for version in self.versions if version["version"] == number]
        self.columns = {field.name: field.type for field in old["rows"].schema}
        self.rows = old["rows"].to_pylist()
        self.keys = old["keys"]
        self.run("rollback", number)

    def reshard(self, keys, *flags):
        self.keys = keys
        self.run("reshard", "--shard-by", ",".join(keys), *flags)

    def vacuum(self):
        self.versions = self.versions[-1:]
        self.run("vacuum", "--retain", 0)

    def copied_to(self, cluster, name):
        """The model of what importing or replicating it makes."""
        copy = ModelledTable(cluster, name, self.columns, self.keys)
        copy.rows = self.rows
        copy.commit("create")
        return copy


def write_arrow(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with pa.ipc.new_file(path, rows.schema) as writer:
        writer.write(rows)
    return path
