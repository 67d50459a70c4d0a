package io.hungryhippos.spark.optimizer;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.optimizer.BuildLeft$;
import org.apache.spark.sql.catalyst.optimizer.BuildRight$;
import org.apache.spark.sql.catalyst.optimizer.BuildSide;
import org.apache.spark.sql.catalyst.optimizer.JoinSelectionHelper;
import org.apache.spark.sql.catalyst.planning.ExtractEquiJoinKeys;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.execution.dynamicpruning.PartitionPruning$;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/** How Spark will run a join. */
final class JoinShape {
  // Java cannot mix in this trait, so it borrows a rule that has.
  private static final JoinSelectionHelper SPARK = PartitionPruning$.MODULE$;

  private final Join join;
  private final List<Expression> leftKeys;
  private final List<Expression> rightKeys;
  private final BuildSide broadcast;

  JoinShape(Join join) {
    this.join = join;
    var keys = ExtractEquiJoinKeys.unapply(join);
    leftKeys = keys.isEmpty() ? List.of() : Plans.list(keys.get()._2());
    rightKeys = keys.isEmpty() ? List.of() : Plans.list(keys.get()._3());
    Option<BuildSide> side = SPARK.getBroadcastBuildSide(join, true, SQLConf.get());
    boolean shuffles =
        SPARK.hintToSortMergeJoin(join.hint()) || SPARK.hintToShuffleHashJoin(join.hint());
    if (side.isEmpty() && !shuffles) side = SPARK.getBroadcastBuildSide(join, false, SQLConf.get());
    broadcast = side.isEmpty() ? null : side.get();
  }

  boolean broadcasts() {
    return broadcast != null;
  }

  boolean hasOneKey() {
    return leftKeys.size() == 1;
  }

  boolean broadcastsLeft() {
    return broadcast == BuildLeft$.MODULE$;
  }

  boolean broadcastsRight() {
    return broadcast == BuildRight$.MODULE$;
  }

  /** Whether sides that are partitioned alike by these columns need no shuffle. */
  boolean equates(Set<ExprId> left, Set<ExprId> right) {
    Object needsAll = SQLConf.get().getConf(SQLConf.REQUIRE_ALL_CLUSTER_KEYS_FOR_CO_PARTITION());
    if (leftKeys.size() > 1 && Boolean.TRUE.equals(needsAll)) return false;
    for (int i = 0; i < leftKeys.size(); i++) {
      ExprId l = Plans.id(leftKeys.get(i));
      ExprId r = Plans.id(rightKeys.get(i));
      if (l != null && r != null && left.contains(l) && right.contains(r)) return true;
    }
    return false;
  }

  /** These columns, and those that an inner join makes equal to one of them. */
  Set<ExprId> withEquals(Set<ExprId> columns) {
    if (!(join.joinType() instanceof InnerLike)) return columns;
    Set<ExprId> all = new HashSet<>(columns);
    for (int i = 0; i < leftKeys.size(); i++) {
      ExprId l = Plans.id(leftKeys.get(i));
      ExprId r = Plans.id(rightKeys.get(i));
      if (l == null || r == null) continue;
      if (columns.contains(l) || columns.contains(r)) all.addAll(List.of(l, r));
    }
    return all;
  }

  boolean keepsLeftPartitioning() {
    return join.joinType() != RightOuter$.MODULE$ && join.joinType() != FullOuter$.MODULE$;
  }

  boolean keepsRightPartitioning() {
    return join.joinType() instanceof InnerLike || join.joinType() == RightOuter$.MODULE$;
  }
}
