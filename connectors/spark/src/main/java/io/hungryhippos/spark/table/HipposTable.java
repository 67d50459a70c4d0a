package io.hungryhippos.spark.table;

import io.hungryhippos.spark.change.Condition;
import io.hungryhippos.spark.change.Upkeep;
import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.TableInfo;
import io.hungryhippos.spark.read.HipposScanBuilder;
import io.hungryhippos.spark.read.Origin;
import io.hungryhippos.spark.sharding.BucketFunctions;
import io.hungryhippos.spark.write.HipposWriteBuilder;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.SupportsDeleteV2;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** One version of a table, which every scan of it reads. */
public class HipposTable implements SupportsRead, SupportsWrite, SupportsDeleteV2 {
  private final Cluster cluster;
  private final TableInfo info;
  private final Origin origin;
  private final StructType added;

  public static HipposTable of(Cluster cluster, TableInfo latest) {
    Origin origin = Origin.of(cluster, latest);
    return latest.primaryKey().isEmpty()
        ? new HipposTable(latest, origin, new StructType())
        : new UpdatableTable(latest, origin);
  }

  HipposTable(TableInfo info, Origin origin, StructType added) {
    this.cluster = origin.cluster();
    this.info = info;
    this.origin = origin;
    this.added = added;
  }

  /** A version that was asked for by number or time, just after this one was found the latest. */
  public HipposTable at(TableInfo asked) {
    boolean earlier = asked.id().equals(info.id()) && asked.version() < info.version();
    return earlier ? new HipposTable(asked, origin, added) : of(cluster, asked);
  }

  /** The target of a write whose commit adds these columns. */
  public HipposTable adding(StructType columns) {
    return new HipposTable(info, origin, columns);
  }

  private StructType allColumns() {
    StructType all = info.schema();
    for (StructField column : added.fields()) all = all.add(column);
    return all;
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
    return CatalogV2Util.structTypeToV2Columns(allColumns());
  }

  @Override
  public Transform[] partitioning() {
    return info.keys().stream().map(BucketFunctions::transform).toArray(Transform[]::new);
  }

  @Override
  public Map<String, String> properties() {
    Map<String, String> properties = new HashMap<>(Upkeep.of(info));
    properties.put("replicas", Integer.toString(info.replicas()));
    if (!info.primaryKey().isEmpty()) {
      properties.put("primary_key", String.join(",", info.primaryKey()));
    }
    return properties;
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(
        TableCapability.BATCH_READ,
        TableCapability.BATCH_WRITE,
        TableCapability.TRUNCATE,
        TableCapability.OVERWRITE_BY_FILTER,
        TableCapability.OVERWRITE_DYNAMIC); // Only so that the refusal can name a remedy.
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new HipposScanBuilder(origin, info, options);
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo write) {
    return new HipposWriteBuilder(cluster, info, allColumns(), write);
  }

  @Override
  public void deleteWhere(Predicate[] condition) {
    String where = Condition.of(condition, info.schema());
    cluster.change("POST", info.path() + "/delete", Map.of("where", where));
  }

  @Override
  public boolean truncateTable() {
    HipposWriteBuilder.removeAllRows(cluster, info);
    return true;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof HipposTable table
        && info.equals(table.info)
        && added.equals(table.added);
  }

  @Override
  public int hashCode() {
    return info.id().hashCode();
  }
}
