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
  private final List<LogicalPlan> sides;

  private WideKeys(Join join) {
    sides = Plans.list(join.children());
  }

  static LogicalPlan apply(LogicalPlan node) {
    if (!(node instanceof Join join) || join.condition().isEmpty()) return node;
    var keys = new WideKeys(join);
    Expression condition = Plans.replace(join.condition().get(), keys::uncast);
    if (condition.fastEquals(join.condition().get())) return node;
    LogicalPlan left = keys.sides.get(0);
    LogicalPlan right = keys.sides.get(1);
    var wide = new Join(left, right, join.joinType(), Option.apply(condition), join.hint());
    return new Project(Plans.seq(Plans.list(join.output())), wide);
  }

  private Expression uncast(Expression e) {
    if (!(e instanceof Cast cast
        && cast.child() instanceof AttributeReference narrow
        && narrow.dataType().equals(DataTypes.IntegerType)
        && cast.dataType().equals(DataTypes.LongType))) {
      return null;
    }
    var field = new StructField(narrow.name(), DataTypes.LongType, true, Metadata.empty());
    AttributeReference wide = Plans.attribute(field);
    for (int i = 0; i < sides.size(); i++) {
      LogicalPlan side = widen(sides.get(i), narrow.exprId(), field, wide);
      if (side == null) continue;
      sides.set(i, side);
      return wide;
    }
    return null;
  }

  /** Null unless `narrow` is a key that comes straight from a scan. */
  private static LogicalPlan widen(
      LogicalPlan plan, ExprId narrow, StructField field, AttributeReference wide) {
    if (plan instanceof Filter filter) {
      LogicalPlan child = widen(filter.child(), narrow, field, wide);
      return child == null ? null : new Filter(filter.condition(), child);
    }
    if (plan instanceof Project project) {
      List<NamedExpression> columns = Plans.list(project.projectList());
      ExprId source = null;
      for (NamedExpression column : columns) {
        if (!column.exprId().equals(narrow)) continue;
        source = column instanceof Alias alias ? Plans.id(alias.child()) : narrow;
      }
      LogicalPlan child = source == null ? null : widen(project.child(), source, field, wide);
      columns.add(wide);
      return child == null ? null : new Project(Plans.seq(columns), child);
    }
    HipposScan scan = Plans.scanOf(plan);
    if (scan == null || scan.isSettled()) return null;
    var relation = (DataSourceV2ScanRelation) plan;
    List<AttributeReference> output = Plans.list(relation.output());
    int index = output.stream().map(AttributeReference::exprId).toList().indexOf(narrow);
    Query.Column column = index < 0 ? null : scan.query().columnOf(index);
    if (column == null || scan.table().key(column.name()) == null) return null;
    output.add(wide);
    var extra = new Query.Output(field, scan.query().outputs().get(index).source(), false);
    return Plans.withScan(relation, scan.with(scan.query().with(extra)), output, null);
  }
}
