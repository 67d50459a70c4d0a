package io.hungryhippos.spark.write;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.client.TableInfo;
import io.hungryhippos.spark.read.HipposScanBuilder;
import io.hungryhippos.spark.read.Origin;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.DeltaBatchWrite;
import org.apache.spark.sql.connector.write.DeltaWrite;
import org.apache.spark.sql.connector.write.DeltaWriteBuilder;
import org.apache.spark.sql.connector.write.DeltaWriterFactory;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsDelta;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** An UPDATE, MERGE or DELETE: one commit that removes some primary keys and inserts some rows. */
public record RowChanges(Origin origin, TableInfo table, Command command) implements SupportsDelta {
  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new HipposScanBuilder(origin, table, options);
  }

  @Override
  public NamedReference[] rowId() {
    return table.primaryKey().stream()
        .map(name -> Expressions.column("`" + name.replace("`", "``") + "`"))
        .toArray(NamedReference[]::new);
  }

  @Override
  public DeltaWriteBuilder newWriteBuilder(LogicalWriteInfo write) {
    return new DeltaWriteBuilder() {
      @Override
      public DeltaWrite build() {
        return new DeltaWrite() {
          @Override
          public DeltaBatchWrite toBatch() {
            return new Job(origin, table);
          }
        };
      }
    };
  }

  private static final class Job implements DeltaBatchWrite {
    private final Origin origin;
    private final TableInfo table;
    private Transaction transaction;

    Job(Origin origin, TableInfo table) {
      this.origin = origin;
      this.table = table;
    }

    @Override
    public DeltaWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
      transaction = Transaction.open(origin.cluster(), table.path(), table.schema(), Map.of());
      transaction.guardAgainstLostUpdate();
      int[] key = table.primaryKey().stream().mapToInt(table.schema()::fieldIndex).toArray();
      return new ChangeWriter.Factory(transaction.coordinator(), table.schema(), key);
    }

    @Override
    public boolean useCommitCoordinator() {
      return false;
    }

    @Override
    public void commit(WriterCommitMessage[] tasks) {
      List<JsonNode> inserted = attempts(tasks, ChangeWriter.Finished::inserted);
      List<JsonNode> removed = attempts(tasks, ChangeWriter.Finished::removed);
      if (inserted.isEmpty() && removed.isEmpty()) {
        transaction.abort();
      } else {
        transaction.commit(inserted, removed);
      }
    }

    @Override
    public void abort(WriterCommitMessage[] tasks) {
      if (transaction != null) transaction.abort();
    }

    private static List<JsonNode> attempts(
        WriterCommitMessage[] tasks, Function<ChangeWriter.Finished, JsonNode> which) {
      return Arrays.stream(tasks)
          .map(task -> which.apply((ChangeWriter.Finished) task))
          .filter(Objects::nonNull)
          .toList();
    }
  }
}
