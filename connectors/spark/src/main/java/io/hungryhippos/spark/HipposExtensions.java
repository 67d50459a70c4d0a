package io.hungryhippos.spark;

import io.hungryhippos.spark.optimizer.KeepLogicalLinks;
import io.hungryhippos.spark.optimizer.PlanScans;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/** The session extension, which pushes aggregates down and picks each scan's key. */
public final class HipposExtensions implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    // Every rule that an extension can inject runs before subqueries have become joins. Only a
    // session's extra optimisations run later, so each analysis makes sure that ours is among them.
    extensions.injectCheckRule(
        session ->
            plan -> {
              PlanScans.addTo(session.experimental());
              return BoxedUnit.UNIT;
            });
    extensions.injectQueryPostPlannerStrategyRule(session -> new KeepLogicalLinks());
    return BoxedUnit.UNIT;
  }
}
