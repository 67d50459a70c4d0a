"""A Spark job that counts the customers in the table `sales`."""

import hippos

spark = hippos.spark_session()
spark.sql("SELECT count(DISTINCT customer) AS customers FROM hh.default.sales").show()
