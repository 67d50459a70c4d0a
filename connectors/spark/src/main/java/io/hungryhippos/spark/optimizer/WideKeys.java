package io.hungryhippos.spark.optimizer;

import io.hungryhippos.spark.read.HipposScan;
import io.hungryhippos.spark.read.Query;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import scala.Option;

/**
 * An INT key hashes like a BIGINT, but a join between the two casts it, and Spark sees no
 * partitioning through a cast. So the scan itself gives the key a second time, as a BIGINT.
 */
final class WideKeys {
  /** A plan whose output has the wide `column`. */
  private record Widened(LogicalPlan plan, AttributeReference column) {
    Widened within(LogicalPlan parent) {
      return new Widened(parent, column);
    }
  }

  private final List<LogicalPlan> sides;

  private WideKeys(Join join) {
    sides = Plans.list(join.children());
  }

  static LogicalPlan apply(LogicalPlan node) {
    // A stream's saved state is laid out by its grouping.
    if (node instanceof Aggregate aggregate && !node.isStreaming()) return groupByBoth(aggregate);
    if (!(node instanceof Join join) || join.condition().isEmpty()) return node;
    var keys = new WideKeys(join);
    Expression condition = Plans.replace(join.condition().get(), keys::uncast);
    if (condition.fastEquals(join.condition().get())) return node;
    LogicalPlan left = keys.sides.get(0);
    LogicalPlan right = keys.sides.get(1);
    var wide = new Join(left, right, join.joinType(), Option.apply(condition), join.hint());
    return new Project(Plans.seq(Plans.list(join.output())), wide);
  }

  /** After such a join the rows are partitioned by the wide column, which makes the same groups. */
  private static LogicalPlan groupByBoth(Aggregate aggregate) {
    List<Expression> groups = Plans.list(aggregate.groupingExpressions());
    LogicalPlan child = aggregate.child();
    for (Expression group : List.copyOf(groups)) {
      if (Plans.id(group) == null || !group.dataType().equals(DataTypes.IntegerType)) continue;
      Widened wide = widen(child, Plans.id(group), false);
      if (wide == null || groups.contains(wide.column)) continue;
      groups.add(wide.column);
      child = wide.plan;
    }
    if (groups.size() == aggregate.groupingExpressions().size()) return aggregate;
    return new Aggregate(
        Plans.seq(groups), aggregate.aggregateExpressions(), child, aggregate.hint());
  }

  private Expression uncast(Expression e) {
    if (!(e instanceof Cast cast
        && cast.child() instanceof AttributeReference narrow
        && narrow.dataType().equals(DataTypes.IntegerType)
        && cast.dataType().equals(DataTypes.LongType))) {
      return null;
    }
    Widened wide = widenOneOf(sides, narrow.exprId(), true);
    return wide == null ? null : wide.column;
  }

  /** Replaces the plan that gives `narrow`. */
  private static Widened widenOneOf(List<LogicalPlan> plans, ExprId narrow, boolean mayAdd) {
    for (int i = 0; i < plans.size(); i++) {
      Widened wide = widen(plans.get(i), narrow, mayAdd);
      if (wide == null) continue;
      plans.set(i, wide.plan);
      return wide;
    }
    return null;
  }

  /** Null unless `narrow` is a scan's key. Without `mayAdd`, the scan must give it wide already. */
  private static Widened widen(LogicalPlan plan, ExprId narrow, boolean mayAdd) {
    if (!plan.output().exists(column -> column.exprId().equals(narrow))) return null;
    if (plan instanceof Filter || plan instanceof Join) {
      List<LogicalPlan> children = Plans.list(plan.children());
      Widened wide = widenOneOf(children, narrow, mayAdd && plan instanceof Filter);
      return wide == null ? null : wide.within(plan.withNewChildren(Plans.seq(children)));
    }
    if (plan instanceof Project project) {
      List<NamedExpression> columns = Plans.list(project.projectList());
      ExprId source = null;
      for (NamedExpression column : columns) {
        if (!column.exprId().equals(narrow)) continue;
        source = column instanceof Alias alias ? Plans.id(alias.child()) : narrow;
      }
      Widened wide = source == null ? null : widen(project.child(), source, mayAdd);
      if (wide == null) return null;
      if (!columns.contains(wide.column)) columns.add(wide.column);
      return wide.within(new Project(Plans.seq(columns), wide.plan));
    }
    HipposScan scan = Plans.scanOf(plan);
    if (scan == null || scan.isSettled()) return null;
    var relation = (DataSourceV2ScanRelation) plan;
    List<AttributeReference> output = Plans.list(relation.output());
    int index = output.stream().map(AttributeReference::exprId).toList().indexOf(narrow);
    Query.Column column = scan.query().columnOf(index);
    if (column == null || scan.table().key(column.name()) == null) return null;
    var field = new StructField(column.name(), DataTypes.LongType, true, Metadata.empty());
    var extra = new Query.Output(field, scan.query().outputs().get(index).source(), false);
    int given = scan.query().outputs().indexOf(extra);
    if (given >= 0) return new Widened(plan, output.get(given));
    if (!mayAdd) return null;
    AttributeReference wide = Plans.attribute(field);
    output.add(wide);
    return new Widened(Plans.withScan(relation, scan.with(scan.query().with(extra)), output), wide);
  }
}
