package io.hungryhippos.spark.optimizer;

import io.hungryhippos.spark.client.TableInfo.Key;
import io.hungryhippos.spark.client.Types;
import io.hungryhippos.spark.read.HipposScan;
import io.hungryhippos.spark.read.Query;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;

/**
 * Moves an aggregation of bare columns to the nodes. Spark's SupportsPushDownAggregates is not
 * used: it hides the overflow mode, narrows partial decimal sums, and loses the partitioning.
 */
final class AggregatePushdown {
  // With more columns, nearly every row tends to be a group, and a partial pass gains nothing.
  private static final int MAX_PARTIAL_GROUPING = 4;
  // A node aggregates a bucket about as fast as this many of Spark's tasks.
  private static final int TASKS_PER_BUCKET = 8;

  private final DataSourceV2ScanRelation relation;
  private final HipposScan scan;
  private final Map<ExprId, Query.Column> inputs = new HashMap<>();
  private final List<Query.Column> groups = new ArrayList<>();
  private final List<Query.Aggregate> functions = new ArrayList<>();
  private final List<Query.Output> outputs = new ArrayList<>();
  private final List<AttributeReference> attributes = new ArrayList<>();
  private Key completeBy; // Null if Spark must merge the nodes' results.
  private boolean refused;

  private AggregatePushdown(DataSourceV2ScanRelation relation, HipposScan scan) {
    this.relation = relation;
    this.scan = scan;
    List<AttributeReference> columns = Plans.list(relation.output());
    for (int i = 0; i < columns.size(); i++) {
      if (Types.isNested(columns.get(i).dataType())) continue;
      inputs.put(columns.get(i).exprId(), scan.query().columnOf(i));
    }
  }

  static LogicalPlan apply(LogicalPlan node) {
    if (!(node instanceof Aggregate aggregate)) return node;
    LogicalPlan source = aggregate.child() instanceof Project p ? p.child() : aggregate.child();
    HipposScan scan = Plans.scanOf(source);
    if (scan == null || scan.isSettled() || !scan.query().isPlain()) return node;
    var pushdown = new AggregatePushdown((DataSourceV2ScanRelation) source, scan);
    if (aggregate.child() instanceof Project project) pushdown.follow(project);
    LogicalPlan pushed = pushdown.rewrite(aggregate);
    return pushed == null ? node : pushed;
  }

  private void follow(Project project) {
    for (NamedExpression named : Plans.list(project.projectList())) {
      if (named instanceof Alias alias) inputs.put(alias.exprId(), column(alias.child()));
    }
  }

  private Query.Column column(Expression e) {
    return inputs.get(Plans.id(e));
  }

  private LogicalPlan rewrite(Aggregate aggregate) {
    for (Expression e : Plans.list(aggregate.groupingExpressions())) {
      Query.Column column = column(e);
      if (column == null) return null;
      if (groups.contains(column)) continue;
      output(column.name(), column.type(), true, groups.size(), false);
      groups.add(column);
    }
    List<AttributeReference> grouping = List.copyOf(attributes);
    completeBy =
        scan.possibleKeys().stream()
            .filter(key -> groups.stream().anyMatch(group -> group.name().equals(key.column())))
            .max(Comparator.comparingInt(Key::buckets))
            .orElse(null);
    if (completeBy == null ? groups.size() > MAX_PARTIAL_GROUPING : idlesCores()) return null;

    List<NamedExpression> results = new ArrayList<>();
    for (NamedExpression named : Plans.list(aggregate.aggregateExpressions())) {
      Expression result = Plans.replace((Expression) named, this::result);
      results.add(
          named instanceof AttributeReference same
              ? Plans.alias(result, same)
              : (NamedExpression) result);
    }
    if (refused || outputs.isEmpty()) return null;
    HipposScan grouped = scan.with(scan.query().groupedBy(groups, functions, outputs));
    if (completeBy != null) grouped = grouped.inWholeBucketsOf(completeBy);
    LogicalPlan source = Plans.withScan(relation, grouped, attributes);
    return completeBy != null
        ? new Project(Plans.seq(results), source)
        : new Aggregate(Plans.seq(grouping), Plans.seq(results), source, aggregate.hint());
  }

  private boolean idlesCores() {
    int tasks = completeBy.buckets() * TASKS_PER_BUCKET;
    return HipposScan.cores() >= tasks && KeyLayout.fills(scan.rows(), tasks);
  }

  /** What stands for `e` above the new scan, or null to look inside it. */
  private Expression result(Expression e) {
    if (e instanceof AggregateExpression call) {
      boolean simple = !call.isDistinct() && call.filter().isEmpty();
      Expression result = simple ? function(call.aggregateFunction()) : null;
      refused |= result == null;
      return result == null ? e : result;
    }
    if (!(e instanceof AttributeReference)) return null;
    int index = groups.indexOf(column(e));
    refused |= index < 0;
    if (index < 0) return e;
    Expression group = attributes.get(index);
    return Types.isFloat(group.dataType()) ? new NormalizeNaNAndZero(group) : group;
  }

  private Expression function(AggregateFunction function) {
    List<Expression> arguments = Plans.list(function.children());
    if (arguments.size() != 1) return null;
    Expression argument = arguments.get(0);
    if (function instanceof Count) return count(argument);
    if (function instanceof Min || function instanceof Max) return extreme(function, argument);
    if (function instanceof Sum sum) {
      Object mode = sum.evalContext().evalMode();
      // try_sum is NULL if any running total overflows, which the nodes cannot tell.
      if (mode.equals(EvalMode.TRY())) return null;
      return sum(argument, sum.dataType(), mode.equals(EvalMode.ANSI()));
    }
    if (!(function instanceof Average average)) return null;
    Expression sum = sum(argument, average.sumDataType(), false);
    if (sum == null) return null;
    Expression count = count(unscaled(argument));
    // Spark's own last step, for its result type and rounding.
    return Plans.replace(
        average.evaluateExpression(),
        e -> e.equals(average.sum()) ? sum : e.equals(average.count()) ? count : null);
  }

  private Expression count(Expression argument) {
    boolean rows = argument instanceof Literal constant && constant.value() != null;
    if (!rows && column(argument) == null) return null;
    String name = rows ? null : column(argument).name();
    var call = new Query.Aggregate("count", name, DataTypes.LongType);
    Expression count = ask(call, DataTypes.LongType, false);
    if (completeBy != null) return count;
    Expression total = new Sum(count).toAggregateExpression();
    return new Coalesce(Plans.seq(List.of(total, new Literal(0L, DataTypes.LongType))));
  }

  private Expression extreme(AggregateFunction function, Expression argument) {
    Query.Column column = column(argument);
    if (column == null) return null;
    String name = function instanceof Min ? "min" : "max";
    var call = new Query.Aggregate(name, column.name(), column.type());
    Expression value = ask(call, column.type(), false);
    if (completeBy != null) return value;
    return (function instanceof Min ? new Min(value) : new Max(value)).toAggregateExpression();
  }

  private Expression sum(Expression argument, DataType type, boolean checked) {
    Query.Column column = column(unscaled(argument));
    if (column == null || mayOverflow(column.type(), type)) return null;
    int scale = column.type() instanceof DecimalType decimal ? decimal.scale() : 0;
    DataType exact =
        Types.isFloat(column.type()) ? DataTypes.DoubleType : new DecimalType(38, scale);
    Expression sum = ask(new Query.Aggregate("sum", column.name(), exact), type, checked);
    if (completeBy != null) {
      // Spark starts from 0.0, so its sum is never -0.0.
      return Types.isFloat(column.type()) ? new Add(sum, new Literal(0.0, type)) : sum;
    }
    Expression total = new Sum(sum).toAggregateExpression();
    return total.dataType().equals(type) ? total : new Cast(total, type, scala.Option.empty());
  }

  /** Spark sums short decimals as integers. */
  private static Expression unscaled(Expression e) {
    return e instanceof UnscaledValue unscaled ? unscaled.child() : e;
  }

  private boolean mayOverflow(DataType column, DataType sum) {
    return column instanceof DecimalType from
        && sum instanceof DecimalType to
        && from.precision() + Long.toString(scan.table().rows()).length() > to.precision();
  }

  private AttributeReference ask(Query.Aggregate call, DataType type, boolean checked) {
    if (!functions.contains(call)) functions.add(call);
    int source = groups.size() + functions.indexOf(call);
    return output(call.toString(), type, !call.function().equals("count"), source, checked);
  }

  private AttributeReference output(
      String name, DataType type, boolean nullable, int source, boolean checked) {
    var field = new StructField(name, type, nullable, Metadata.empty());
    var output = new Query.Output(field, source, checked);
    if (!outputs.contains(output)) {
      outputs.add(output);
      attributes.add(Plans.attribute(field));
    }
    return attributes.get(outputs.indexOf(output));
  }
}
