package io.hungryhippos.spark.table;

import io.hungryhippos.spark.client.TableInfo;
import io.hungryhippos.spark.read.Origin;
import io.hungryhippos.spark.write.RowChanges;
import java.util.Arrays;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.SupportsRowLevelOperations;
import org.apache.spark.sql.connector.write.RowLevelOperationBuilder;
import org.apache.spark.sql.connector.write.RowLevelOperationInfo;
import org.apache.spark.sql.types.StructType;

/** The latest version of a table with a primary key, by which UPDATE and MERGE name its rows. */
final class UpdatableTable extends HipposTable implements SupportsRowLevelOperations {
  private final Origin origin;

  UpdatableTable(TableInfo latest, Origin origin) {
    super(latest, origin, new StructType());
    this.origin = origin;
  }

  /** Spark names rows only by columns that cannot be NULL. */
  @Override
  public Column[] columns() {
    return Arrays.stream(super.columns())
        .map(c -> Column.create(c.name(), c.dataType(), !info().primaryKey().contains(c.name())))
        .toArray(Column[]::new);
  }

  @Override
  public RowLevelOperationBuilder newRowLevelOperationBuilder(RowLevelOperationInfo operation) {
    return () -> new RowChanges(origin, info(), operation.command());
  }
}
