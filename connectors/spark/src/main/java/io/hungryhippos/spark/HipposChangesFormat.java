package io.hungryhippos.spark;

import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.TableInfo;
import io.hungryhippos.spark.read.ChangeStream;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** {@code readStream.format("hh-changes")}: the rows that a table's versions insert and delete. */
public final class HipposChangesFormat implements TableProvider, DataSourceRegister {
  @Override
  public String shortName() {
    return "hh-changes";
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return changesOf(options).readSchema();
  }

  @Override
  public Table getTable(StructType schema, Transform[] keys, Map<String, String> properties) {
    return changesOf(new CaseInsensitiveStringMap(properties));
  }

  private static Changes changesOf(CaseInsensitiveStringMap options) {
    Identifier name = new HipposFormat().extractIdentifier(options);
    Cluster cluster = Cluster.from(HipposFormat.wanted(SQLConf.get(), options));
    String project = name.namespace().length == 0 ? cluster.defaultProject() : name.namespace()[0];
    String after = options.getOrDefault("after", "0");
    if (!after.matches("[0-9]{1,18}")) {
      throw new IllegalArgumentException("after takes a version or 0, not '" + after + "'");
    }
    TableInfo table = cluster.describe(Cluster.tablePath(project, name.name()));
    return new Changes(cluster, table, Long.parseLong(after));
  }

  private record Changes(Cluster cluster, TableInfo table, long after)
      implements SupportsRead, Scan {
    @Override
    public String name() {
      return table.name();
    }

    @Override
    @SuppressWarnings("deprecation") // Table's columns() is made from it.
    public StructType schema() {
      return readSchema();
    }

    @Override
    public StructType readSchema() {
      return ChangeStream.schemaOf(table);
    }

    @Override
    public Set<TableCapability> capabilities() {
      return Set.of(TableCapability.MICRO_BATCH_READ);
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
      return () -> this;
    }

    @Override
    public MicroBatchStream toMicroBatchStream(String checkpoints) {
      return new ChangeStream(cluster, table, after);
    }
  }
}
