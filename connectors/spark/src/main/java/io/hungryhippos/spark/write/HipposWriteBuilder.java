package io.hungryhippos.spark.write;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.change.Condition;
import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.TableInfo;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsDynamicOverwrite;
import org.apache.spark.sql.connector.write.SupportsOverwriteV2;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** An append to a table that exists, or an overwrite of some or all of its rows. */
public final class HipposWriteBuilder implements SupportsOverwriteV2, SupportsDynamicOverwrite {
  private final Cluster cluster;
  private final TableInfo table;
  private final StructType schema;
  private final CaseInsensitiveStringMap options;
  private final Map<String, Object> request;

  /** `schema` is the table's columns, and then any that the write adds. */
  public HipposWriteBuilder(
      Cluster cluster, TableInfo table, StructType schema, LogicalWriteInfo write) {
    this.cluster = cluster;
    this.table = table;
    this.schema = schema;
    options = write.options();
    request = Layout.of(new Transform[0], options).toRequest();
    request.putAll(WriteOptions.toRequest(options));
    List<Map<String, String>> added =
        Transaction.columns(schema).subList(table.schema().size(), schema.size());
    if (!added.isEmpty()) request.putAll(Map.of("add_columns", true, "columns", added));
  }

  /** Commits a version with no rows. */
  public static void removeAllRows(Cluster cluster, TableInfo table) {
    Transaction.open(cluster, table.path(), table.schema(), Map.of("mode", "overwrite"))
        .commit(List.of());
  }

  @Override
  public WriteBuilder truncate() {
    Overwrites.checkMeansEveryRow(options);
    request.put("mode", "overwrite");
    return this;
  }

  @Override
  public WriteBuilder overwriteDynamicPartitions() {
    throw Overwrites.dynamic();
  }

  @Override
  public WriteBuilder overwrite(Predicate[] condition) {
    request.put("replace_where", Condition.of(condition, schema));
    return this;
  }

  @Override
  public Write build() {
    return new HipposWrite(
        schema,
        table.keys(),
        new HipposWrite.Target() {
          private Transaction transaction;

          // Not sooner, because a plan may be made and never run, as by EXPLAIN.
          @Override
          public Coordinator begin() {
            transaction = Transaction.open(cluster, table.path(), schema, request);
            transaction.guardAgainstLostUpdate();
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
