package io.hungryhippos.spark.write;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.client.Cluster;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsTruncate;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A table that is being created or replaced. It and its rows appear in one commit. */
public final class NewTable implements StagedTable, SupportsWrite {
  private final Cluster cluster;
  private final String project;
  private final String table;
  private final String mode;
  private final Definition definition;
  private Transaction transaction;
  private List<JsonNode> attempts = List.of();

  private NewTable(
      Cluster cluster, String project, String table, String mode, Definition definition) {
    this.cluster = cluster;
    this.project = project;
    this.table = table;
    this.mode = mode;
    this.definition = definition;
  }

  public static NewTable create(
      Cluster cluster, String project, String table, Definition definition) {
    return new NewTable(cluster, project, table, "create", definition);
  }

  /** An overwrite with the definition's columns. The table keeps its history and its shares. */
  public static NewTable replace(
      Cluster cluster, String project, String table, Definition definition) {
    return new NewTable(cluster, project, table, "redefine", definition);
  }

  @Override
  public String name() {
    return project + "." + table;
  }

  @Override
  public Column[] columns() {
    return CatalogV2Util.structTypeToV2Columns(definition.schema());
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_WRITE, TableCapability.TRUNCATE);
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo write) {
    return new SupportsTruncate() {
      @Override
      public WriteBuilder truncate() {
        if (!mode.equals("create") && definition.mayBeSaveAsTable(write.options())) {
          Overwrites.checkMeansEveryRow(write.options());
        }
        return this;
      }

      // The cluster picks the buckets that Spark shuffles by, so the transaction opens this early.
      @Override
      public Write build() {
        return new HipposWrite(definition.schema(), open(write.options()).keys(), new Staging());
      }
    };
  }

  @Override
  public void commitStagedChanges() {
    open(CaseInsensitiveStringMap.empty()).commit(attempts);
    // A transaction cannot carry these.
    if (!definition.upkeep().isEmpty()) {
      cluster.change("POST", Cluster.tablePath(project, table) + "/alter", definition.upkeep());
    }
  }

  @Override
  public void abortStagedChanges() {
    if (transaction != null) transaction.abort();
  }

  private Transaction open(CaseInsensitiveStringMap options) {
    if (transaction == null) {
      StructType schema = definition.schema();
      Map<String, Object> request = definition.layout(options).toRequest();
      request.putAll(WriteOptions.toRequest(options));
      request.put("mode", mode);
      request.put("columns", Transaction.columns(schema));
      transaction = Transaction.open(cluster, Cluster.tablePath(project, table), schema, request);
    }
    return transaction;
  }

  private final class Staging implements HipposWrite.Target {
    @Override
    public Coordinator begin() {
      // A write that creates the table can lose nobody's rows.
      if (!mode.equals("create")) transaction.guardAgainstLostUpdate();
      return transaction.coordinator();
    }

    @Override
    public void finish(List<JsonNode> finished) {
      attempts = finished;
    }

    @Override
    public void abort() {
      abortStagedChanges();
    }
  }
}
