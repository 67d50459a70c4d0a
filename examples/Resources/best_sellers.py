"""A job that ranks the products of the table `sales`. Its argument is how many to keep."""

import sys

import hippos

db = hippos.connect()
best = db.sql(
    "SELECT product, sum(quantity)::bigint AS sold FROM sales GROUP BY 1 ORDER BY 2 DESC LIMIT ?",
    [int(sys.argv[1])],
)
db.publish("best_sellers", best, overwrite=True)
db.files.write("Resources/best_sellers.txt", str(best))
print(f"ranked {len(best)} products")
