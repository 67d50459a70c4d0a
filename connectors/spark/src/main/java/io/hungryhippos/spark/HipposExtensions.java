package io.hungryhippos.spark;

import io.hungryhippos.spark.optimizer.DeleteTarget;
import io.hungryhippos.spark.optimizer.KeepLogicalLinks;
import io.hungryhippos.spark.optimizer.MergeSchema;
import io.hungryhippos.spark.optimizer.PartitionClause;
import io.hungryhippos.spark.optimizer.PlanScans;
import io.hungryhippos.spark.optimizer.SameColumns;
import io.hungryhippos.spark.read.Lineage;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/** The session extension, which adds the rules of the optimizer package. */
public final class HipposExtensions implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    // Every rule that an extension can inject runs before subqueries have become joins. Only a
    // session's extra optimisations run later, so each analysis makes sure that ours is among them.
    extensions.injectCheckRule(
        session ->
            plan -> {
              PlanScans.addTo(session.experimental());
              SameColumns.remember(plan);
              Lineage.rememberCheckpoint(plan);
              return BoxedUnit.UNIT;
            });
    // Only the rules for hints run before Spark matches a write's columns to the table's.
    extensions.injectHintResolutionRule(MergeSchema::new);
    extensions.injectHintResolutionRule(
        session -> new PartitionClause(session, HipposCatalog.class));
    extensions.injectPlanNormalizationRule(session -> new SameColumns());
    extensions.injectPlanNormalizationRule(session -> new DeleteTarget());
    extensions.injectQueryPostPlannerStrategyRule(session -> new KeepLogicalLinks());
    return BoxedUnit.UNIT;
  }
}
