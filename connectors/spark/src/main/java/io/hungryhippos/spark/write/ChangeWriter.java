package io.hungryhippos.spark.write;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.write.DeltaWriter;
import org.apache.spark.sql.connector.write.DeltaWriterFactory;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.StructType;

/** Sends one task's changes as two attempts: the rows to remove, and those to insert. */
final class ChangeWriter implements DeltaWriter<InternalRow> {
  /** `key` has the positions of the primary key's columns. */
  record Factory(Coordinator coordinator, StructType schema, int[] key)
      implements DeltaWriterFactory {
    @Override
    public DeltaWriter<InternalRow> createWriter(int partition, long task) {
      return new ChangeWriter(this, partition);
    }
  }

  /** Either is null if the task had no such rows. */
  record Finished(JsonNode inserted, JsonNode removed) implements WriterCommitMessage {}

  private final Factory job;
  private final TaskWriter inserted;
  private final TaskWriter removed;
  private final InternalRow removal; // Its other columns stay NULL.

  private ChangeWriter(Factory job, int partition) {
    this.job = job;
    inserted = new TaskWriter(job.coordinator, job.schema, 2 * partition);
    removed = new TaskWriter(job.coordinator, job.schema, 2 * partition + 1);
    removal = new GenericInternalRow(job.schema.size());
  }

  @Override
  public void delete(InternalRow metadata, InternalRow id) throws IOException {
    for (int i = 0; i < job.key.length; i++) {
      removal.update(job.key[i], id.get(i, job.schema.fields()[job.key[i]].dataType()));
    }
    removed.write(removal);
  }

  @Override
  public void update(InternalRow metadata, InternalRow id, InternalRow row) throws IOException {
    delete(metadata, id);
    insert(row);
  }

  @Override
  public void insert(InternalRow row) throws IOException {
    inserted.write(row);
  }

  @Override
  public WriterCommitMessage commit() throws IOException {
    return new Finished(inserted.commit().attempt(), removed.commit().attempt());
  }

  @Override
  public void abort() {
    inserted.abort();
    removed.abort();
  }

  @Override
  public void close() {
    inserted.close();
    removed.close();
  }
}
