package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.TableInfo;
import io.hungryhippos.spark.client.TableInfo.Key;
import io.hungryhippos.spark.client.Types;
import io.hungryhippos.spark.read.Planner.Bucket;
import io.hungryhippos.spark.sharding.BucketFunctions;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportPartitioning;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.connector.read.partitioning.KeyGroupedPartitioning;
import org.apache.spark.sql.connector.read.partitioning.Partitioning;
import org.apache.spark.sql.connector.read.partitioning.UnknownPartitioning;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/** A query of one version of a table, and how it is cut into tasks. Immutable. */
public final class HipposScan
    implements Batch, SupportsReportPartitioning, SupportsReportStatistics {
  private static final int ROW_OVERHEAD_BYTES = 8;
  // So little that it does not matter which node reads it.
  private static final long SMALL_BYTES = 4 << 20;

  /**
   * No bucket of `key` is divided between requests. With a `count`, partition `i` holds the rows
   * whose `bucket(count, key)` is `i`; with 0, partitions are packed by size.
   */
  private record Layout(Key key, int count, boolean named, boolean settled) {
    static Layout named(Key key) {
      return new Layout(key, key == null ? 0 : key.buckets(), key != null, false);
    }
  }

  private record Size(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}

  private final Planner planner;
  private final Query query;
  private final Layout layout;

  HipposScan(Planner planner, Query query, Key dimension) {
    this(planner, query, Layout.named(dimension));
  }

  private HipposScan(Planner planner, Query query, Layout layout) {
    this.planner = planner;
    this.query = query;
    this.layout = layout;
    KeptPlans.add(planner.origin.cluster(), query);
  }

  /** How many tasks Spark can run at once. */
  public static int cores() {
    var set = SQLConf.get().getConf(SQLConf.LEAF_NODE_DEFAULT_PARALLELISM());
    return set.isDefined()
        ? (Integer) set.get()
        : SparkSession.active().sparkContext().defaultParallelism();
  }

  public TableInfo table() {
    return planner.table;
  }

  Cluster cluster() {
    return origin().cluster();
  }

  Origin origin() {
    return planner.origin;
  }

  public Query query() {
    return query;
  }

  /** The key that the `dimension` option names, or null. */
  public Key dimension() {
    return layout.named ? layout.key : null;
  }

  /** The keys that this scan may be partitioned by. */
  public List<Key> possibleKeys() {
    if (layout.key != null && query.grouped() && !layout.named) {
      // The buckets of any key in the grouping hold whole groups.
      return table().keys().stream().filter(key -> query.outputOf(key.column()) >= 0).toList();
    }
    if (layout.key != null) return List.of(layout.key);
    return query.isPlain() ? table().keys() : List.of();
  }

  /** Whether the optimiser has had its say. */
  public boolean isSettled() {
    return layout.settled;
  }

  public HipposScan with(Query other) {
    return new HipposScan(planner, other, layout);
  }

  public HipposScan inWholeBucketsOf(Key key) {
    return new HipposScan(planner, query, new Layout(key, layout.count, layout.named, false));
  }

  public HipposScan partitionedBy(Key key, int count) {
    return new HipposScan(planner, query, new Layout(key, count, layout.named, true));
  }

  public HipposScan settled() {
    return partitionedBy(layout.key, layout.count);
  }

  /** The rows of the parts that the filter does not rule out. */
  public long rows() {
    if (query.where().isEmpty()) return table().rows();
    return planner.buckets(null).stream().mapToLong(Bucket::rows).sum();
  }

  /** Whether every task gives its rows in what Spark takes for the key's ascending order. */
  public boolean isInKeyOrder() {
    // A node's groups come in no order. Nothing promises that it ranks NaN and -0.0 as Spark does.
    if (layout.count == 0 || query.grouped()) return false;
    if (Types.isFloat(table().schema().apply(layout.key.column()).dataType())) return false;
    // A share of a bucket keeps its order, but two buckets in a row do not.
    List<Bucket> buckets = planner.buckets(layout.key);
    long tasks = buckets.stream().map(bucket -> bucket.number() % layout.count).distinct().count();
    return tasks == buckets.size() && buckets.stream().allMatch(Bucket::sorted);
  }

  /** At most this many rows are in any one task. For an earlier version it is an estimate. */
  public long mostRowsInATask() {
    return partitions().stream().mapToLong(Partition::rows).max().orElse(0);
  }

  /** Scaled as Spark scales a Parquet file's size, so its broadcast threshold means the same. */
  @Override
  public Statistics estimateStatistics() {
    long rows = rows();
    if (query.grouped() && query.columns().isEmpty()) rows = Math.min(rows, cores());
    double rowBytes = (double) table().bytes() / Math.max(1, table().rows());
    double share = width(readSchema()) / width(table().schema());
    long bytes = (long) Math.ceil(rows * rowBytes * share);
    return new Size(OptionalLong.of(Math.max(1, bytes)), OptionalLong.of(rows));
  }

  private static double width(StructType schema) {
    return ROW_OVERHEAD_BYTES + schema.defaultSize();
  }

  /** What Spark goes by without the session extension, which states the partitioning itself. */
  @Override
  public Partitioning outputPartitioning() {
    if (layout.count == 0 || layout.settled) return new UnknownPartitioning(layout.count);
    Expression[] keys = {BucketFunctions.transform(layout.key)};
    return new KeyGroupedPartitioning(keys, layout.count);
  }

  private List<Partition> partitions() {
    List<Bucket> buckets = planner.buckets(layout.key);
    List<Partition> partitions = cut(buckets);
    if (layout.key == null || partitions.size() != 1 || buckets.size() < 2) return partitions;
    if (buckets.stream().mapToLong(Bucket::bytes).sum() > SMALL_BYTES) return partitions;
    // One task has every bucket, so a part that spans them need not be read once for each.
    List<Bucket> whole = planner.buckets(null);
    boolean fewer = !whole.isEmpty() && partsIn(whole) < partsIn(buckets);
    return fewer ? List.of(Partition.ofAll(whole)) : partitions;
  }

  private static long partsIn(List<Bucket> buckets) {
    return buckets.stream().mapToLong(bucket -> bucket.parts().size()).sum();
  }

  private List<Partition> cut(List<Bucket> buckets) {
    if (layout.count > 0) return Partition.byKey(buckets, layout.key.buckets(), layout.count);
    SQLConf conf = SQLConf.get();
    long bytes = buckets.stream().mapToLong(Bucket::bytes).sum();
    int cores = cores();
    long busy = Math.min(cores, bytes / Math.max(1, conf.filesOpenCostInBytes() / 4));
    long small = (long) Math.ceil((double) bytes / Math.max(1, conf.filesMaxPartitionBytes()));
    // Whole waves of tasks, so that the last one does not leave cores idle.
    long count = small > cores ? (small + cores - 1) / cores * cores : Math.max(busy, small);
    long parts = partsIn(buckets);
    return Partition.bySize(buckets, (int) Math.max(1, Math.min(count, parts)), layout.key != null);
  }

  @Override
  public InputPartition[] planInputPartitions() {
    return partitions().toArray(InputPartition[]::new);
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    boolean split = layout.count > 0 && layout.count > layout.key.buckets();
    return new PartitionScan.Factory(
        origin(), query, split ? new Split(query, layout.key, layout.count) : null);
  }

  @Override
  public StructType readSchema() {
    return query.schema();
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.SUPPORTED;
  }

  @Override
  public String description() {
    return query.describe()
        + (layout.key == null ? "" : ", dimension: " + layout.key.column())
        + (layout.count == 0 ? "" : ", buckets: " + layout.count);
  }

  /** Spark runs equal scans once. */
  @Override
  public boolean equals(Object other) {
    return other instanceof HipposScan scan
        && query.equals(scan.query)
        && layout.equals(scan.layout);
  }

  @Override
  public int hashCode() {
    return Objects.hash(query, layout.count);
  }
}
