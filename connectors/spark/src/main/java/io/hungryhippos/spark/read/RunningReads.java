package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.TableInfo;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.BooleanSupplier;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.ActiveJob;
import org.apache.spark.scheduler.JobWaiter;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Holds the versions that running queries and jobs read. A query's hold spans the gaps between its
 * jobs. A job's covers what no query's plan shows, such as an RDD or the filling of a cache.
 */
final class RunningReads extends SparkListener {
  private static final Set<SparkContext> WATCHED = Collections.newSetFromMap(new WeakHashMap<>());

  private final SparkContext context;

  private RunningReads(SparkContext context) {
    this.context = context;
  }

  /** Events come late, so a query that plans as it starts takes its hold here, before the plan. */
  static void beforePlanning(Cluster cluster, TableInfo table) {
    SparkContext context = SparkSession.active().sparkContext();
    synchronized (WATCHED) {
      if (WATCHED.add(context)) context.addSparkListener(new RunningReads(context));
    }
    String query = context.getLocalProperty(SQLExecution.EXECUTION_ID_KEY());
    if (query == null) return;
    Hold.keep(cluster, table.id(), table.version(), queryRuns(Long.parseLong(query))).awaitAnswer();
  }

  private static BooleanSupplier queryRuns(long id) {
    return () -> SQLExecution.getQueryExecution(id) != null;
  }

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (!(event instanceof SparkListenerSQLExecutionStart start)) return;
    QueryExecution query = SQLExecution.getQueryExecution(start.executionId());
    if (query == null) return;
    // A query that could not be planned reports that itself.
    var plan = scala.util.Try.apply(query::optimizedPlan);
    if (plan.isSuccess()) holdScans(plan.get(), queryRuns(start.executionId()));
  }

  private static void holdScans(LogicalPlan plan, BooleanSupplier isRunning) {
    if (plan instanceof DataSourceV2ScanRelation leaf && leaf.scan() instanceof HipposScan scan) {
      Hold.keep(scan.cluster(), scan.table().id(), scan.table().version(), isRunning);
    }
    CollectionConverters.asJava(plan.children()).forEach(child -> holdScans(child, isRunning));
    CollectionConverters.asJava(plan.subqueries()).forEach(child -> holdScans(child, isRunning));
  }

  @Override
  public void onJobStart(SparkListenerJobStart start) {
    if (context.isStopped()) return;
    // The event describes the job's RDDs only by their names.
    Option<ActiveJob> job = context.dagScheduler().jobIdToActiveJob().get(start.jobId());
    if (job.isEmpty() || !(job.get().listener() instanceof JobWaiter<?> waiter)) return;
    for (PartitionScan.Factory scan : Lineage.scans(job.get().finalStage().rdd())) {
      Query query = scan.query();
      Hold.keep(scan.cluster(), query.tableId(), query.version(), () -> !waiter.jobFinished());
    }
  }
}
