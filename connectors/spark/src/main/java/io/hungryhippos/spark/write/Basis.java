package io.hungryhippos.spark.write;

import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.HipposException;
import io.hungryhippos.spark.client.Names;
import io.hungryhippos.spark.read.Lineage;
import io.hungryhippos.spark.read.Origin;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.execution.QueryExecution;

/** What a statement has read of the table that it writes. A change since then would be lost. */
final class Basis {
  // For each statement, the version of each table that it has made itself. With several INSERTs
  // from one FROM, the later ones must not conflict with the first.
  private static final Map<QueryExecution, Map<String, Long>> COMMITTED =
      Collections.synchronizedMap(new WeakHashMap<>());

  private final String tableId;
  private final long version;
  private final Map<String, Long> committed;

  private Basis(String tableId, long version, Map<String, Long> committed) {
    this.tableId = tableId;
    this.version = version;
    this.committed = committed;
  }

  /** For the statement that this thread runs. Null if that does not read the table. */
  static Basis in(Cluster cluster, String name, String tableId) {
    QueryExecution statement = Lineage.runningQuery();
    if (statement == null) {
      throw new HipposException(
          "invalid",
          "this write runs outside a query, so its sources are unknown; set the option if_version");
    }
    var committed = COMMITTED.computeIfAbsent(statement, unused -> new ConcurrentHashMap<>());
    long oldest = Long.MAX_VALUE;
    for (Origin read : Lineage.origins(statement)) {
      if (read.tableId().equals(tableId)) {
        oldest = Math.min(oldest, read.version());
      } else if (Names.same(read.name(), name) && read.cluster().id().equals(cluster.id())) {
        // Another table has taken the name, so the nodes will refuse the commit.
        return new Basis(read.tableId(), read.version(), committed);
      }
    }
    if (oldest == Long.MAX_VALUE) return null;
    return new Basis(tableId, Math.max(oldest, committed.getOrDefault(tableId, 0L)), committed);
  }

  Map<String, Object> toRequest() {
    return Map.of("table_id", tableId, "version", version);
  }

  /** The nodes have found no other change before this version. */
  void committedAs(long made) {
    committed.put(tableId, made);
  }

  HipposException explain(HipposException conflict) {
    return new HipposException(
        conflict.code(),
        conflict.getMessage()
            + ". In Spark, make the DataFrame again, after REFRESH TABLE if it is cached. The write"
            + " option if_version replaces this check",
        conflict);
  }
}
