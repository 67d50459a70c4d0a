package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.TableInfo;
import io.hungryhippos.spark.sharding.BucketFunction;
import java.io.Serializable;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Divides a stored bucket into finer ones: several tasks read it, and each keeps its own rows. */
record Split(int column, DataType type, TableInfo.Key key, int count) implements Serializable {

  Split(Query query, TableInfo.Key key, int count) {
    this(query.outputOf(key.column()), query, key, count);
  }

  private Split(int column, Query query, TableInfo.Key key, int count) {
    this(column, query.outputs().get(column).field().dataType(), key, count);
  }

  /** Lists the rows of `bucket` in `kept`, and returns how many there are. */
  int select(ColumnarBatch batch, int bucket, int[] kept) {
    BucketFunction function = BucketFunction.of(key, type);
    var arguments = new GenericInternalRow(new Object[] {count, null});
    int size = 0;
    for (int row = 0; row < batch.numRows(); row++) {
      boolean isNull = batch.column(column).isNullAt(row);
      arguments.update(1, isNull ? null : batch.getRow(row).get(column, type));
      if (function.produceResult(arguments) == bucket) kept[size++] = row;
    }
    return size;
  }
}
