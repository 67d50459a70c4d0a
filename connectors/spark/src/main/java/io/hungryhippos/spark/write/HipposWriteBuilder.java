package io.hungryhippos.spark.write;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.TableInfo;
import java.util.List;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsTruncate;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;

/** An append to a table that exists, or an overwrite of all its rows. */
public final class HipposWriteBuilder implements SupportsTruncate {
  private final Cluster cluster;
  private final TableInfo table;
  private final Layout layout;
  private String mode = "append";

  public HipposWriteBuilder(Cluster cluster, TableInfo table, LogicalWriteInfo write) {
    this.cluster = cluster;
    this.table = table;
    this.layout = Layout.of(new Transform[0], write.options());
  }

  /** Commits a version with no rows. */
  public static void removeAllRows(Cluster cluster, TableInfo table) {
    Transaction.open(cluster, table.path(), "overwrite", table.schema(), Layout.ANY)
        .commit(List.of());
  }

  @Override
  public WriteBuilder truncate() {
    mode = "overwrite";
    return this;
  }

  @Override
  public Write build() {
    return new HipposWrite(
        table.schema(),
        table.keys(),
        new HipposWrite.Target() {
          private Transaction transaction;

          // Not sooner, because a plan may be made and never run, as by EXPLAIN.
          @Override
          public Coordinator begin() {
            transaction = Transaction.open(cluster, table.path(), mode, table.schema(), layout);
            return transaction.coordinator();
          }

          @Override
          public void finish(List<JsonNode> attempts) {
            transaction.commit(attempts);
          }

          @Override
          public void abort() {
            if (transaction != null) transaction.abort();
          }
        });
  }
}
