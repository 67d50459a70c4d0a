package io.hungryhippos.spark;

import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.TableInfo;
import io.hungryhippos.spark.read.HipposScanBuilder;
import io.hungryhippos.spark.sharding.BucketFunctions;
import io.hungryhippos.spark.write.HipposWriteBuilder;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TruncatableTable;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** One version of a table, which every scan of it reads. */
public class HipposTable implements SupportsRead, SupportsWrite, TruncatableTable {
  private final Cluster cluster;
  private final TableInfo info;

  public HipposTable(Cluster cluster, TableInfo info) {
    this.cluster = cluster;
    this.info = info;
  }

  public TableInfo info() {
    return info;
  }

  @Override
  public String name() {
    return info.name();
  }

  @Override
  public String id() {
    return info.id();
  }

  @Override
  public String version() {
    return Long.toString(info.version());
  }

  @Override
  public Column[] columns() {
    return CatalogV2Util.structTypeToV2Columns(info.schema());
  }

  @Override
  public Transform[] partitioning() {
    return info.keys().stream().map(BucketFunctions::transform).toArray(Transform[]::new);
  }

  @Override
  public Map<String, String> properties() {
    return Map.of("replicas", Integer.toString(info.replicas()));
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(
        TableCapability.BATCH_READ, TableCapability.BATCH_WRITE, TableCapability.TRUNCATE);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new HipposScanBuilder(cluster, info, options);
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo write) {
    return new HipposWriteBuilder(cluster, info, write);
  }

  @Override
  public boolean truncateTable() {
    HipposWriteBuilder.removeAllRows(cluster, info);
    return true;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof HipposTable table && info.equals(table.info);
  }

  @Override
  public int hashCode() {
    return info.id().hashCode();
  }
}
