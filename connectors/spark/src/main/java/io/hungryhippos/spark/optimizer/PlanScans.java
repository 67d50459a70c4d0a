package io.hungryhippos.spark.optimizer;

import io.hungryhippos.spark.read.HipposScan;
import java.util.List;
import org.apache.spark.sql.ExperimentalMethods;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;

/** The optimiser's last step: what the nodes aggregate, and how each scan is partitioned. */
public final class PlanScans extends Rule<LogicalPlan> {
  private static final PlanScans RULE = new PlanScans();

  private PlanScans() {}

  public static synchronized void addTo(ExperimentalMethods session) {
    List<Rule<LogicalPlan>> rules = Plans.list(session.extraOptimizations());
    if (rules.contains(RULE)) return;
    rules.add(RULE);
    session.extraOptimizations_$eq(Plans.seq(rules));
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    // Spark optimises a subquery by itself first, before it is known whether it becomes a join.
    return plan instanceof Subquery ? plan : settle(plan);
  }

  private static LogicalPlan settle(LogicalPlan query) {
    LogicalPlan plan = Plans.bottomUp(query, PlanScans::settleSubqueries);
    if (!plan.exists(PlanScans::isUnsettled)) return plan;
    plan = Plans.bottomUp(plan, AggregateBeforeJoin::apply);
    plan = Plans.bottomUp(plan, AggregatePushdown::apply);
    plan = Plans.bottomUp(plan, WideKeys::apply);
    return KeyLayout.apply(plan);
  }

  private static LogicalPlan settleSubqueries(LogicalPlan node) {
    if (node.subqueries().isEmpty()) return node;
    return node.mapExpressions(e -> Plans.replace(e, PlanScans::settleSubquery));
  }

  private static Expression settleSubquery(Expression e) {
    return e instanceof SubqueryExpression subquery
        ? subquery.withNewPlan(settle(subquery.plan()))
        : null;
  }

  private static boolean isUnsettled(LogicalPlan node) {
    HipposScan scan = Plans.scanOf(node);
    return scan != null && !scan.isSettled();
  }
}
