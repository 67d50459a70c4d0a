package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.Failover;
import io.hungryhippos.spark.client.HipposException;
import java.io.IOException;
import java.util.Map;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Reads the changes of some versions. No node can take over midway, so the task then fails. */
final class ChangeScan implements PartitionReader<ColumnarBatch> {
  record Versions(long after, long until) implements InputPartition {}

  record Factory(Cluster cluster, String path, Query query) implements ColumnarFactory {
    @Override
    public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
      return new ChangeScan(this, (Versions) partition);
    }
  }

  private final ArrowVector[] vectors;
  private final ColumnarBatch batch;
  private final BatchStream stream;

  private ChangeScan(Factory scan, Versions versions) {
    vectors =
        scan.query.outputs().stream()
            .map(output -> new ArrowVector(output, output.field().dataType()))
            .toArray(ArrowVector[]::new);
    batch = new ColumnarBatch(vectors);
    stream = open(scan, Map.of("after", versions.after, "version", versions.until));
  }

  private static BatchStream open(Factory scan, Map<String, Long> request) {
    Failover failover = new Failover(scan.cluster.urls());
    while (true) {
      try {
        var reply = scan.cluster.stream(failover.url(), scan.path, request);
        return new BatchStream(reply, scan.query.replyTypes());
      } catch (IOException | HipposException e) {
        failover.moveOn(e);
      }
    }
  }

  @Override
  public boolean next() throws IOException {
    if (!stream.next()) return false;
    for (int i = 0; i < vectors.length; i++) vectors[i].show(stream.column(i), stream.rows(), null);
    batch.setNumRows(stream.rows());
    return true;
  }

  @Override
  public ColumnarBatch get() {
    return batch;
  }

  @Override
  public void close() {
    stream.close();
  }
}
