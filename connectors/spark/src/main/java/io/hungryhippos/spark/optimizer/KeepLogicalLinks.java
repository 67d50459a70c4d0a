package io.hungryhippos.spark.optimizer;

import io.hungryhippos.spark.read.HipposScan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;

/**
 * For a join with no shuffle, Spark 4.1 copies the scans below it and forgets their logical plans.
 * Adaptive execution then fails an assertion if such a scan is all that a stage holds. A projection
 * above each scan takes over the link.
 */
public final class KeepLogicalLinks extends Rule<SparkPlan> {
  @Override
  public SparkPlan apply(SparkPlan plan) {
    return plan.exists(KeepLogicalLinks::isKeyed) ? cover(plan) : plan;
  }

  private static boolean isKeyed(SparkPlan node) {
    return node instanceof BatchScanExec scan
        && scan.scan() instanceof HipposScan
        && scan.keyGroupedPartitioning().isDefined();
  }

  private static SparkPlan cover(SparkPlan node) {
    if (!(node instanceof BatchScanExec) || node.logicalLink().isEmpty()) {
      return node.mapChildren(KeepLogicalLinks::cover);
    }
    var project = new ProjectExec(Plans.seq(Plans.list(node.output())), node);
    project.copyTagsFrom(node);
    // Were both linked, Spark would remove the projection as redundant.
    node.unsetTagValue(SparkPlan.LOGICAL_PLAN_TAG());
    node.unsetTagValue(SparkPlan.LOGICAL_PLAN_INHERITED_TAG());
    return project;
  }
}
