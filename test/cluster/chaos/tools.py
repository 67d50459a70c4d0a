"""Spark, JupyterLab and an object store work on the table of batches."""

import itertools
import json

import hippos
from chaos.appends import OnBatches
from chaos.ledger import entries_of
from chaos.workload import PROJECT
from notebooks import Lab
from object_store import BUCKET
from spark_settings import for_tiny_data


def spark_session(site, folder):
    return hippos.spark_session(
        **site.json("spark-conf")
        | for_tiny_data(folder)
        | {
            "spark.master": "local[1,4]",
            "spark.sql.catalog.hh.token": site.token,
            "spark.log.level": "OFF",
        }
    )


def any_failure(_):
    """Spark and Jupyter pass on no error code. The watch still sees the nodes' internal errors."""
    return True


class Spark(OnBatches):
    operations = ("Spark writes", "Spark groupings", "Spark reads of the ledger")
    pause_s = 10

    def __init__(self, site, record, batches, spark):
        super().__init__(site, record, batches)
        self.spark = spark

    def sql(self, what, statement):
        with self.trying(what, any_failure):
            return self.spark.sql(statement).collect()

    def write(self, batch):
        ids = self.checker.ids(batch)
        self.checker.tried.add(batch)
        self.sql(
            "Spark writes",
            f"""insert into hh.{PROJECT}.t with (id = '{batch}')
            select id, id * 7 % 101, 'b' || id % 53, 'x' from range({ids.start}, {ids.stop})""",
        )
        self.checker.acknowledged.add(batch)

    def step(self):
        batch = next(self.batches.numbers)
        for _ in range(self.chance.choice([1, 2])):
            self.write(batch)
        key, required = self.chance.choice("ab"), self.checker.required()
        query = f"select {key}, collect_list(id) from hh.{PROJECT}.t group by {key}"
        groups = self.sql("Spark groupings", query)
        assert len(dict(groups)) == len(groups), "a group is split"
        self.checker.check_read([id for _, ids in groups for id in ids], required)
        entries_of(self.sql(self.operations[2], f"select id, amount from hh.{PROJECT}.ledger"))


class Notebooks(OnBatches):
    """A file that JupyterLab has saved is in the project, whatever becomes of the server."""

    operations = ("saves in JupyterLab", "reads by a kernel")
    pause_s = 20

    def __init__(self, member, record, batches):
        super().__init__(member, record, batches)
        self.numbers, self.saved = itertools.count(), {}

    def assert_saved(self, names):
        with self.connect() as db, self.trying("reads of saved files"):
            for name in names:
                assert db.files.read(f"Notebooks/{name}").decode() == self.saved[name]

    def step(self):
        with self.trying("notebook starts", any_failure):
            lab = Lab(self.site)
        name, text = f"{next(self.numbers)}.txt", self.chance.randbytes(50).hex()
        with self.trying("saves in JupyterLab", any_failure):
            lab.save(name, text)
        self.saved[name] = text
        self.assert_saved([name])

        required = self.checker.required()
        with self.trying("reads by a kernel", any_failure):
            for earlier in lab.api("GET", "kernels"):
                lab.api("DELETE", f"kernels/{earlier['id']}")
            with lab.kernel() as kernel:
                ids = kernel.run("print(hippos.connect().table('t').to_arrow()['id'].to_pylist())")
        self.checker.check_read(json.loads(ids), required)

    def check_end(self):
        self.step()
        self.site.run("notebook", "stop")
        self.assert_saved(self.saved)


class Objects(OnBatches):
    """A batch is published from S3. An export to there is imported, and must be a valid read."""

    operations = ("publishes from S3", "exports to S3", "imports from S3")
    pause_s = 15

    def __init__(self, site, record, batches, store):
        super().__init__(site, record, batches)
        self.store = store
        site.env |= store.env

    def step(self):
        self.store.files.delete_dir_contents(BUCKET)
        batch = next(self.batches.numbers)
        url = self.store.put("batch.csv", self.batches.csv(batch))
        self.checker.tried.add(batch)
        self.hh("publishes from S3", "publish", "t", url, "--id", batch)
        self.checker.acknowledged.add(batch)

        required, url = self.checker.required(), f"s3://{BUCKET}/export"
        self.hh("exports to S3", "export", "t", url)
        self.hh("imports from S3", "import", "from_s3", url, "--overwrite")
        self.check_copy("from_s3", required)
