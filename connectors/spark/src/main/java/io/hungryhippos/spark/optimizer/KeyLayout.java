package io.hungryhippos.spark.optimizer;

import io.hungryhippos.spark.optimizer.KeyChoice.Choice;
import io.hungryhippos.spark.optimizer.KeyChoice.Pick;
import io.hungryhippos.spark.read.HipposScan;
import io.hungryhippos.spark.sharding.BucketFunction;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.TransformExpression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/**
 * Partitions the scans by their chosen keys, all into the same number of buckets. That lets unequal
 * counts join. It also keeps rows: Spark imposes a join's buckets on every scan below it, even
 * through a shuffle, and would not read a bucket beyond them.
 */
final class KeyLayout {
  // Each share of a split bucket reads all of it. Beyond this, a shuffle is cheaper.
  private static final int MAX_SPLIT = 8;
  private static final long MIN_TASK_ROWS = 10_000;

  private final Choice choice;
  private int count;
  private boolean givenUp;
  private boolean cramped; // The query could use more tasks than its fewest buckets allow.
  private int nodes; // Counted in the order of Plans.bottomUp.

  private KeyLayout(LogicalPlan plan, boolean replacesBroadcasts) {
    choice = KeyChoice.best(plan, replacesBroadcasts);
    if (!choice.picks().isEmpty()) chooseCount(plan);
  }

  static LogicalPlan apply(LogicalPlan plan) {
    var layout = new KeyLayout(plan, true);
    // A small table's few buckets must not hold back a large one.
    if (layout.cramped) layout = new KeyLayout(plan, false);
    return Plans.bottomUp(plan, layout::settle);
  }

  /** Whether so many rows are worth so many tasks. */
  static boolean fills(long rows, int tasks) {
    return rows / tasks >= MIN_TASK_ROWS;
  }

  private void chooseCount(LogicalPlan plan) {
    List<LogicalPlan> all = new ArrayList<>();
    Plans.bottomUp(plan, node -> all.add(node) ? node : null);
    int fewest = Integer.MAX_VALUE;
    int most = 0;
    long rows = 0;
    double bytes = 0;
    for (var entry : choice.picks().entrySet()) {
      LogicalPlan node = all.get(entry.getKey());
      fewest = Math.min(fewest, entry.getValue().key().buckets());
      most = Math.max(most, entry.getValue().key().buckets());
      // Splitting would only make a node repeat its aggregation.
      if (Plans.scanOf(node).query().grouped()) continue;
      rows += Plans.scanOf(node).rows();
      bytes += node.stats().sizeInBytes().toDouble();
    }
    int cores = HipposScan.cores();
    for (count = fewest; ; count *= 2) {
      boolean idle = 2 * count <= cores && fills(rows, 2 * count);
      boolean large = count < most && bytes / count > SQLConf.get().filesMaxPartitionBytes();
      givenUp = idle;
      cramped = idle || large;
      if (!cramped || count == fewest * MAX_SPLIT) return;
    }
  }

  private LogicalPlan settle(LogicalPlan node) {
    int number = nodes++;
    if (node instanceof Join join && choice.joins().contains(number) && !givenUp) {
      return JoinMethod.choose(join);
    }
    HipposScan scan = Plans.scanOf(node);
    if (scan == null) return node;
    var relation = (DataSourceV2ScanRelation) node;
    List<AttributeReference> output = Plans.list(relation.output());
    Pick pick = choice.picks().get(number);
    if (pick == null || (givenUp && scan.dimension() == null)) {
      return Plans.withScan(relation, scan.settled(), output);
    }
    AttributeReference column = output.get(pick.output());
    var bucket =
        new TransformExpression(
            BucketFunction.of(pick.key(), column.dataType()),
            Plans.seq(List.of(column)),
            Option.apply(count));
    HipposScan keyed = scan.partitionedBy(pick.key(), count);
    return Plans.withScan(relation, keyed, output, bucket, keyed.isInKeyOrder() ? column : null);
  }
}
