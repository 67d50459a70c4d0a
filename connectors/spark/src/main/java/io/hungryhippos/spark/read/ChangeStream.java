package io.hungryhippos.spark.read;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.HipposException;
import io.hungryhippos.spark.client.Json;
import io.hungryhippos.spark.client.TableInfo;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.connector.read.streaming.Offset;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** A table's changes as micro-batches. Each is one task, so its rows keep their order. */
public record ChangeStream(Cluster cluster, TableInfo table, long after)
    implements MicroBatchStream {
  /** With the table's id, since another table may take its name. */
  private static final class Position extends Offset {
    private final String tableId;
    private final long version;

    Position(String tableId, long version) {
      this.tableId = tableId;
      this.version = version;
    }

    @Override
    public String json() {
      return "{\"table_id\":\"" + tableId + "\",\"version\":" + version + "}";
    }
  }

  public static StructType schemaOf(TableInfo table) {
    return table.schema().add("_change", DataTypes.StringType).add("_version", DataTypes.LongType);
  }

  @Override
  public Offset initialOffset() {
    return new Position(table.id(), after);
  }

  @Override
  public Offset latestOffset() {
    TableInfo latest = cluster.describe(table.path());
    return new Position(latest.id(), latest.version());
  }

  @Override
  public Offset deserializeOffset(String json) {
    try {
      JsonNode at = Json.read(json.getBytes(StandardCharsets.UTF_8));
      return new Position(at.required("table_id").asText(), at.required("version").asLong());
    } catch (IOException e) {
      throw new UncheckedIOException("the checkpoint is damaged", e);
    }
  }

  @Override
  public InputPartition[] planInputPartitions(Offset start, Offset end) {
    Position from = (Position) start;
    Position to = (Position) end;
    TableInfo last = cluster.describe(table.path() + "?version=" + to.version);
    if (!from.tableId.equals(last.id()) || !to.tableId.equals(last.id())) {
      throw new HipposException(
          "conflict", "another table has taken the name " + table.name() + "; use a new checkpoint");
    }
    if (!last.schema().equals(table.schema())) {
      throw new HipposException(
          "conflict", "the columns of " + table.name() + " have changed; start the query again");
    }
    return new InputPartition[] {new ChangeScan.Versions(from.version, to.version)};
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    Query query = Query.rows(table, schemaOf(table), "", Query.NO_LIMIT);
    return new ChangeScan.Factory(cluster, table.path() + "/changes", query);
  }

  @Override
  public void commit(Offset end) {}

  @Override
  public void stop() {}
}
