package io.hungryhippos.spark.write;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.StructType;

/** Sends one task's rows as one attempt, which it opens only if there are any. */
final class TaskWriter implements DataWriter<InternalRow> {
  private static final int REQUEST_BYTES = 4 << 20;
  // With the schema, such a row still fits a request's 16 MiB.
  private static final int MAX_ROW_MIB = 15;

  record Factory(Coordinator coordinator, StructType schema) implements DataWriterFactory {
    @Override
    public DataWriter<InternalRow> createWriter(int partition, long task) {
      return new TaskWriter(coordinator, schema, partition);
    }
  }

  /** {@code attempt} is null for a task without rows. */
  record Finished(JsonNode attempt) implements WriterCommitMessage {}

  private final Coordinator coordinator;
  private final int slice;
  private final RowEncoder encoder;
  private Attempt attempt;

  TaskWriter(Coordinator coordinator, StructType schema, int slice) {
    this.coordinator = coordinator;
    this.slice = slice;
    this.encoder = new RowEncoder(schema);
  }

  @Override
  public void write(InternalRow row) throws IOException {
    long size = encoder.sizeOf(row);
    if (size > MAX_ROW_MIB << 20) {
      throw new IllegalArgumentException(
          "a row has " + size + " bytes; Spark can write at most " + MAX_ROW_MIB + " MiB a row");
    }
    if (encoder.bytes() + size > REQUEST_BYTES) flush();
    encoder.add(row, size);
  }

  @Override
  public Finished commit() throws IOException {
    flush();
    return new Finished(attempt == null ? null : attempt.finish());
  }

  @Override
  public void abort() {
    if (attempt != null) attempt.abandon();
  }

  @Override
  public void close() {
    encoder.close();
  }

  private void flush() throws IOException {
    int rows = encoder.rows();
    if (rows == 0) return;
    if (attempt == null) attempt = new Attempt(coordinator, slice);
    attempt.send(encoder.take(), rows);
  }
}
