package io.hungryhippos.spark.optimizer;

import io.hungryhippos.spark.read.HipposScan;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.JoinStrategyHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_HASH$;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_MERGE$;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.StringType;
import scala.Option;

/**
 * With no shuffle, sorting is most of a join's cost. Sides that are stored in order are merged as
 * they come. A hash join needs no order but cannot spill, so it is asked for only where one side's
 * largest bucket is known to be small.
 */
final class JoinMethod {
  private static final int ENTRY_BYTES = 48;
  private static final int TEXT_COMPRESSION = 4;
  private static final int SHARE_OF_MEMORY = 8;

  private JoinMethod() {}

  static Join choose(Join join) {
    if (!join.hint().isEmpty()) return join;
    var shape = new JoinShape(join);
    if (shape.hasOneKey() && isSorted(join.left()) && isSorted(join.right())) {
      return hinted(join, SHUFFLE_MERGE$.MODULE$, true);
    }
    // Without a hint Spark would still broadcast, and every task would hold all of that side.
    if (shape.broadcasts()) return hinted(join, SHUFFLE_HASH$.MODULE$, shape.broadcastsLeft());
    double left = join.joinType() instanceof InnerLike ? bytes(join.left()) : Double.MAX_VALUE;
    double right = bytes(join.right());
    if (Math.min(left, right) > memoryPerTask() / SHARE_OF_MEMORY) return join;
    return hinted(join, SHUFFLE_HASH$.MODULE$, left < right);
  }

  private static Join hinted(Join join, JoinStrategyHint method, boolean onLeft) {
    Option<HintInfo> side = Option.apply(new HintInfo(Option.apply(method)));
    var hint = onLeft ? new JoinHint(side, Option.empty()) : new JoinHint(Option.empty(), side);
    return new Join(join.left(), join.right(), join.joinType(), join.condition(), hint);
  }

  private static LogicalPlan sourceOf(LogicalPlan side) {
    while (side instanceof Project || side instanceof Filter) side = side.children().head();
    return side;
  }

  private static boolean isSorted(LogicalPlan side) {
    HipposScan scan = Plans.scanOf(sourceOf(side));
    return scan != null && scan.isInKeyOrder();
  }

  private static double bytes(LogicalPlan side) {
    LogicalPlan source = sourceOf(side);
    HipposScan scan = Plans.scanOf(source);
    if (scan == null) return Double.MAX_VALUE;
    double row = ENTRY_BYTES;
    boolean hasText = false;
    for (Attribute column : Plans.list(side.output())) {
      boolean isText =
          column.dataType() instanceof StringType || column.dataType() instanceof BinaryType;
      // Nothing bounds the size of computed text, arrays or maps.
      boolean isComputed = !source.outputSet().contains(column);
      if (isComputed && !UnsafeRow.isMutable(column.dataType())) return Double.MAX_VALUE;
      hasText |= isText;
      row += Math.max(8, column.dataType().defaultSize());
    }
    if (hasText) row += TEXT_COMPRESSION * scan.table().bytes() / (scan.table().rows() + 1.0);
    return row * scan.mostRowsInATask();
  }

  private static double memoryPerTask() {
    SparkContext spark = SparkSession.active().sparkContext();
    if (spark.isLocal()) return (double) Runtime.getRuntime().maxMemory() / HipposScan.cores();
    int cores = spark.getConf().getInt("spark.executor.cores", HipposScan.cores());
    return spark.executorMemory() * 1048576.0 / cores;
  }
}
