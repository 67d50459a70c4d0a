package io.hungryhippos.spark.sharding;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * `bucket_IDENTITY(value)`, at the key's own count. Spark passes a count only to a transform that
 * is named `bucket`, and that name cannot say whose pins apply.
 */
record PinnedBucketFunction(BucketFunction function) implements ScalarFunction<Integer> {
  @Override
  public String name() {
    return function.name();
  }

  @Override
  public String canonicalName() {
    return function.canonicalName();
  }

  @Override
  public DataType[] inputTypes() {
    return new DataType[] {function.type()};
  }

  @Override
  public DataType resultType() {
    return DataTypes.IntegerType;
  }

  @Override
  public boolean isResultNullable() {
    return false;
  }

  @Override
  public Integer produceResult(InternalRow input) {
    return function.bucket(function.pinned().buckets(), input, 0);
  }
}
