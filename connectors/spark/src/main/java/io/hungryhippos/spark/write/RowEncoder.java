package io.hungryhippos.spark.write;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;

/** Gathers Spark's rows into Arrow IPC streams. */
final class RowEncoder implements AutoCloseable {
  private final BufferAllocator allocator;
  private final VectorSchemaRoot vectors;
  private final ArrowWriter writer;
  private final int[] strings;
  private final int[] binaries;
  private final int fixedBytes;
  private int rows;
  private long bytes;

  RowEncoder(StructType schema) {
    allocator = ArrowUtils.rootAllocator().newChildAllocator("hh-write", 0, Long.MAX_VALUE);
    vectors =
        VectorSchemaRoot.create(ArrowUtils.toArrowSchema(schema, "UTC", false, false), allocator);
    writer = ArrowWriter.create(vectors);
    StructField[] fields = schema.fields();
    strings = columnsOf(fields, StringType.class);
    binaries = columnsOf(fields, BinaryType.class);
    // A value or offset takes at most 8 bytes, or 16 for a decimal, and 1 covers its null bit.
    fixedBytes = 9 * fields.length + 8 * columnsOf(fields, DecimalType.class).length;
  }

  /** At least what the row would add to a stream. */
  long sizeOf(InternalRow row) {
    long size = fixedBytes;
    for (int column : strings) {
      if (!row.isNullAt(column)) size += row.getUTF8String(column).numBytes();
    }
    for (int column : binaries) {
      if (!row.isNullAt(column)) size += row.getBinary(column).length;
    }
    return size;
  }

  void add(InternalRow row, long size) {
    writer.write(row);
    rows++;
    bytes += size;
  }

  int rows() {
    return rows;
  }

  long bytes() {
    return bytes;
  }

  /** Encodes the rows added since the last call. */
  byte[] take() throws IOException {
    writer.finish();
    ByteArrayOutputStream stream = new ByteArrayOutputStream((int) bytes + 4096);
    try (ArrowStreamWriter ipc = new ArrowStreamWriter(vectors, null, stream)) {
      ipc.start();
      ipc.writeBatch();
      ipc.end();
    }
    writer.reset();
    rows = 0;
    bytes = 0;
    return stream.toByteArray();
  }

  @Override
  public void close() {
    vectors.close();
    allocator.close();
  }

  private static int[] columnsOf(StructField[] fields, Class<?> type) {
    return IntStream.range(0, fields.length)
        .filter(column -> type.isInstance(fields[column].dataType()))
        .toArray();
  }
}
