package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.Failover;
import io.hungryhippos.spark.client.HipposException;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Reads one task's requests in turn. If a node fails, another resumes after the last batch. */
final class PartitionScan implements PartitionReader<ColumnarBatch> {

  /** `split` is null unless tasks share stored buckets. */
  record Factory(Origin origin, Query query, Split split) implements ColumnarFactory {
    Cluster cluster() {
      return origin.cluster();
    }

    @Override
    public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
      return new PartitionScan(this, (Partition) partition);
    }
  }

  private final Factory scan;
  private final int bucket;
  private final Iterator<Partition.Request> requests;
  private final List<DataType> types;
  private final ArrowVector[] vectors;
  private final ColumnarBatch batch;
  private long rowsWanted;
  private int[] kept = new int[0];

  private Map<String, Object> request; // Null between requests.
  private Failover failover;
  private BatchStream stream;

  private PartitionScan(Factory scan, Partition partition) {
    this.scan = scan;
    bucket = partition.number();
    requests = partition.requests().iterator();
    types = scan.query.replyTypes();
    vectors =
        scan.query.outputs().stream()
            .map(output -> new ArrowVector(output, types.get(output.source())))
            .toArray(ArrowVector[]::new);
    batch = new ColumnarBatch(vectors);
    // A node's limit would count the rows that a split drops.
    rowsWanted = scan.split == null ? scan.query.limit() : Query.NO_LIMIT;
  }

  @Override
  public boolean next() {
    while (request != null || startRequest()) {
      try {
        if (stream == null) {
          var reply = scan.cluster().stream(failover.url(), scan.query.path(), request);
          stream = new BatchStream(reply, types);
        }
        if (!stream.next()) {
          close();
          request = null;
        } else if (stream.rows() > 0) {
          failover.madeProgress();
          request.put("resume", stream.resume());
          if (rowsWanted != Query.NO_LIMIT) rowsWanted -= stream.rows();
          if (present()) return true;
        }
      } catch (IOException | HipposException e) {
        close();
        failover.moveOn(e);
      }
    }
    return false;
  }

  private boolean startRequest() {
    if (!requests.hasNext() || rowsWanted <= 0) return false;
    Partition.Request next = requests.next();
    request = scan.query.request(next.parts(), rowsWanted);
    failover = new Failover(next.urls());
    return true;
  }

  /** False if none of the batch's rows are this task's. */
  private boolean present() {
    show(stream.rows(), null);
    if (scan.split != null) {
      if (kept.length < stream.rows()) kept = new int[stream.rows()];
      show(scan.split.select(batch, bucket, kept), kept);
    }
    return batch.numRows() > 0;
  }

  private void show(int rows, int[] selected) {
    for (int i = 0; i < vectors.length; i++) {
      vectors[i].show(stream.column(scan.query.outputs().get(i).source()), rows, selected);
    }
    batch.setNumRows(rows);
  }

  @Override
  public ColumnarBatch get() {
    return batch;
  }

  /** Spark calls this however the task ends. The node stops when the socket closes. */
  @Override
  public void close() {
    if (stream != null) stream.close();
    stream = null;
  }
}
