package io.hungryhippos.spark.write;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.client.TableInfo;
import io.hungryhippos.spark.sharding.BucketFunctions;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.connector.distributions.Distribution;
import org.apache.spark.sql.connector.distributions.Distributions;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.SortOrder;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.RequiresDistributionAndOrdering;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/** A job's write. A cell goes to one task, since tasks never share a part. */
final class HipposWrite implements RequiresDistributionAndOrdering {
  /** Where the job's transaction comes from, and what becomes of it. */
  interface Target {
    Coordinator begin();

    void finish(List<JsonNode> attempts);

    void abort();
  }

  // Of shuffled rows, which shrink to about one full part.
  private static final long TASK_BYTES = 256L << 20;

  private final StructType schema;
  private final List<TableInfo.Key> keys;
  private final Target target;

  HipposWrite(StructType schema, List<TableInfo.Key> keys, Target target) {
    this.schema = schema;
    this.keys = keys;
    this.target = target;
  }

  @Override
  public Distribution requiredDistribution() {
    if (!keys.isEmpty()) {
      return Distributions.clustered(
          keys.stream().map(BucketFunctions::transform).toArray(Expression[]::new));
    }
    // With no key, all rows form one group, which adaptive execution cuts into tasks by size.
    // Without that, one task would get them all.
    return SQLConf.get().adaptiveExecutionEnabled()
        ? Distributions.clustered(new Expression[] {Expressions.literal(0)})
        : Distributions.unspecified();
  }

  /** The nodes place the rows, so Spark may split a large cell among tasks. */
  @Override
  public boolean distributionStrictlyRequired() {
    return false;
  }

  @Override
  public long advisoryPartitionSizeInBytes() {
    return SQLConf.get().adaptiveExecutionEnabled() ? TASK_BYTES : 0;
  }

  @Override
  public SortOrder[] requiredOrdering() {
    return new SortOrder[0];
  }

  @Override
  public BatchWrite toBatch() {
    return new BatchWrite() {
      @Override
      public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
        return new TaskWriter.Factory(target.begin(), schema);
      }

      // Any number of a task's attempts may finish, since only those in the commit count.
      @Override
      public boolean useCommitCoordinator() {
        return false;
      }

      @Override
      public void commit(WriterCommitMessage[] tasks) {
        target.finish(
            Arrays.stream(tasks)
                .map(task -> ((TaskWriter.Finished) task).attempt())
                .filter(Objects::nonNull)
                .toList());
      }

      @Override
      public void abort(WriterCommitMessage[] tasks) {
        target.abort();
      }
    };
  }
}
