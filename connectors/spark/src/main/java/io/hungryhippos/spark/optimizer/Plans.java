package io.hungryhippos.spark.optimizer;

import io.hungryhippos.spark.read.HipposScan;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.types.StructField;
import scala.Option;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Catalyst's trees, as seen from Java. */
final class Plans {
  private Plans() {}

  static <T> List<T> list(scala.collection.Seq<T> items) {
    return new ArrayList<>(CollectionConverters.asJava(items));
  }

  static <T> Seq<T> seq(List<? extends T> items) {
    return CollectionConverters.asScala(new ArrayList<T>(items)).toList();
  }

  /** Null unless the node is a scan of one of our tables. */
  static HipposScan scanOf(LogicalPlan node) {
    return node instanceof DataSourceV2ScanRelation relation
            && relation.scan() instanceof HipposScan scan
        ? scan
        : null;
  }

  static DataSourceV2ScanRelation withScan(
      DataSourceV2ScanRelation old, HipposScan scan, List<AttributeReference> output) {
    return withScan(old, scan, output, null, null);
  }

  /** `partitioning` and `sortedBy` may be null. */
  static DataSourceV2ScanRelation withScan(
      DataSourceV2ScanRelation old,
      HipposScan scan,
      List<AttributeReference> output,
      Expression partitioning,
      Expression sortedBy) {
    Option<Seq<Expression>> keys =
        partitioning == null ? Option.empty() : Option.apply(seq(List.of(partitioning)));
    Option<Seq<SortOrder>> order =
        sortedBy == null ? Option.empty() : Option.apply(seq(List.of(ascending(sortedBy))));
    return new DataSourceV2ScanRelation(old.relation(), scan, seq(output), keys, order);
  }

  private static SortOrder ascending(Expression column) {
    return new SortOrder(column, Ascending$.MODULE$, NullsFirst$.MODULE$, seq(List.of()));
  }

  static AttributeReference attribute(StructField field) {
    return DataTypeUtils.toAttribute(field);
  }

  static Alias alias(Expression value, AttributeReference as) {
    return new Alias(
        value, as.name(), as.exprId(), as.qualifier(), Option.apply(as.metadata()), seq(List.of()));
  }

  /** Null unless the expression is a bare column. */
  static ExprId id(Expression e) {
    return e instanceof AttributeReference column ? column.exprId() : null;
  }

  static LogicalPlan bottomUp(LogicalPlan plan, UnaryOperator<LogicalPlan> rule) {
    return rule.apply(plan.mapChildren(child -> bottomUp(child, rule)));
  }

  /** Replaces the outermost expressions for which `rule` does not give null. */
  static Expression replace(Expression e, UnaryOperator<Expression> rule) {
    Expression replaced = rule.apply(e);
    return replaced != null ? replaced : e.mapChildren(child -> replace(child, rule));
  }
}
