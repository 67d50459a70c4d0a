package io.hungryhippos.spark.read;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.spark.Dependency;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.QueryPlan;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.ExternalRDD;
import org.apache.spark.sql.execution.ExternalRDDScanExec;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.RDDScanExec;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;
import org.apache.spark.sql.execution.datasources.v2.DataSourceRDD;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Finds the reads that a query's rows come from. It looks at the plan that runs, because Spark
 * moves a DataFrame to the latest version after its analysis, unless the rows are in its cache.
 */
public final class Lineage {
  // A checkpoint makes an RDD forget its inputs.
  private static final Map<RDD<?>, Set<Origin>> CHECKPOINTS =
      Collections.synchronizedMap(new WeakHashMap<>());

  private Lineage() {}

  /** The query that this thread runs, or null. */
  public static QueryExecution runningQuery() {
    String id =
        SparkSession.active().sparkContext().getLocalProperty(SQLExecution.EXECUTION_ID_KEY());
    return id == null ? null : SQLExecution.getQueryExecution(Long.parseLong(id));
  }

  /** Spark first analyses a checkpoint's DataFrame while the query that it comes from runs. */
  public static void rememberCheckpoint(LogicalPlan analysed) {
    if (!(analysed instanceof LogicalRDD rows) || rows.rdd().checkpointData().isEmpty()) return;
    QueryExecution query = runningQuery();
    if (query != null && !CHECKPOINTS.containsKey(rows.rdd())) {
      CHECKPOINTS.put(rows.rdd(), origins(query));
    }
  }

  public static Set<Origin> origins(QueryExecution query) {
    Set<Origin> origins = new HashSet<>();
    for (Object node : reachable(query.executedPlan())) {
      if (node instanceof HipposScan scan) origins.add(scan.origin());
      if (node instanceof PartitionScan.Factory scan) origins.add(scan.origin());
      if (node instanceof RDD<?> rdd) origins.addAll(CHECKPOINTS.getOrDefault(rdd, Set.of()));
    }
    return origins;
  }

  /** The scans that computing the RDD may run. */
  static List<PartitionScan.Factory> scans(RDD<?> rdd) {
    List<PartitionScan.Factory> scans = new ArrayList<>();
    for (Object node : reachable(rdd)) {
      if (node instanceof PartitionScan.Factory scan) scans.add(scan);
    }
    return scans;
  }

  private static Set<Object> reachable(Object root) {
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    Deque<Object> pending = new ArrayDeque<>(List.of(root));
    while (!pending.isEmpty()) {
      Object node = pending.pop();
      if (seen.add(node)) pending.addAll(inputs(node));
    }
    return seen;
  }

  /** A node is an operator, an RDD or a scan. Caches and recursive queries hold logical plans. */
  private static List<Object> inputs(Object node) {
    List<Object> inputs = new ArrayList<>();
    if (node instanceof QueryPlan<?> plan) {
      inputs.addAll(CollectionConverters.asJava(plan.children()));
      inputs.addAll(CollectionConverters.asJava(plan.subqueries()));
      inputs.addAll(CollectionConverters.asJava(plan.innerChildren()));
    }
    // Not its final plan, which lacks the scans that turned out to give no row.
    if (node instanceof AdaptiveSparkPlanExec adaptive) inputs.add(adaptive.inputPlan());
    if (node instanceof BatchScanExec leaf) inputs.add(leaf.scan());
    if (node instanceof DataSourceV2ScanRelation leaf) inputs.add(leaf.scan());
    if (node instanceof RDDScanExec leaf) inputs.add(leaf.rdd());
    if (node instanceof LogicalRDD leaf) inputs.add(leaf.rdd());
    if (node instanceof ExternalRDDScanExec<?> leaf) inputs.add(leaf.rdd());
    if (node instanceof ExternalRDD<?> leaf) inputs.add(leaf.rdd());
    if (node instanceof RDD<?> rdd) {
      for (Dependency<?> input : CollectionConverters.asJava(rdd.dependencies())) {
        inputs.add(input.rdd());
      }
    }
    if (node instanceof DataSourceRDD rdd) {
      inputs.add(
          rdd.org$apache$spark$sql$execution$datasources$v2$DataSourceRDD$$partitionReaderFactory);
    }
    return inputs;
  }
}
