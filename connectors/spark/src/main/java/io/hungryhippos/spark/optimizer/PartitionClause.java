package io.hungryhippos.spark.optimizer;

import io.hungryhippos.spark.write.Overwrites;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.UnresolvedRelation;
import org.apache.spark.sql.catalyst.plans.logical.InsertIntoStatement;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.connector.catalog.CatalogPlugin;

/**
 * Says what to write instead of INSERT OVERWRITE ... PARTITION. Spark would refuse it too, but only
 * say that the column is not a partition column, although PARTITIONED BY has named it.
 */
public final class PartitionClause extends Rule<LogicalPlan> {
  private final SparkSession session;
  private final Class<? extends CatalogPlugin> ourCatalog;

  public PartitionClause(SparkSession session, Class<? extends CatalogPlugin> ourCatalog) {
    this.session = session;
    this.ourCatalog = ourCatalog;
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (plan.exists(this::overwritesPartition)) throw Overwrites.partitionClause();
    return plan;
  }

  private boolean overwritesPartition(LogicalPlan node) {
    if (!(node instanceof InsertIntoStatement insert
        && insert.overwrite()
        && insert.partitionSpec().nonEmpty()
        && insert.table() instanceof UnresolvedRelation target)) {
      return false;
    }
    var name = target.multipartIdentifier();
    if (session.sessionState().catalog().isTempView(name)) return false;
    var found = session.sessionState().analyzer().CatalogAndIdentifier().unapply(name);
    return found.isDefined() && ourCatalog.isInstance(found.get()._1());
  }
}
