package io.hungryhippos.spark.read;

import io.hungryhippos.spark.read.Planner.Bucket;
import io.hungryhippos.spark.read.Planner.Part;
import java.io.Serializable;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.read.HasPartitionKey;
import org.apache.spark.util.Utils;

/** One task's requests. `number` is its bucket, if the scan is partitioned by a key. */
record Partition(int number, List<Request> requests) implements HasPartitionKey {

  /** `urls` are best first. */
  record Request(List<String> parts, List<String> urls, long rows) implements Serializable {
    static Request of(List<Part> parts, List<String> urls) {
      long rows = parts.stream().mapToLong(Part::rows).sum();
      return new Request(parts.stream().map(Part::id).toList(), urls, rows);
    }
  }

  /**
   * Makes `count` partitions of a key's `stored` buckets, by merging them or by reading each
   * several times. Empty ones are kept, so that the sides of a join line up whatever was pruned.
   */
  static List<Partition> byKey(List<Bucket> buckets, int stored, int count) {
    List<Partition> partitions = new ArrayList<>();
    for (int i = 0; i < count; i++) partitions.add(new Partition(i, new ArrayList<>()));
    for (Bucket bucket : buckets) {
      Request request = Request.of(bucket.parts(), bucket.urls());
      for (int i = bucket.number() % count; i < count; i += stored) {
        partitions.get(i).requests.add(request);
      }
    }
    return partitions;
  }

  /** All the parts in one request, to the nodes of the largest. */
  static Partition ofAll(List<Bucket> buckets) {
    List<Part> parts = buckets.stream().flatMap(bucket -> bucket.parts().stream()).toList();
    Bucket largest = Collections.max(buckets, Comparator.comparingLong(Bucket::bytes));
    return new Partition(0, List.of(Request.of(parts, largest.urls())));
  }

  /** Makes at most `count` partitions of like size, each with as few owners as may be. */
  static List<Partition> bySize(List<Bucket> buckets, int count, boolean wholeBuckets) {
    List<Bucket> byOwner = new ArrayList<>(buckets);
    byOwner.sort(Comparator.comparing(bucket -> bucket.urls().get(0)));
    double share = (buckets.stream().mapToLong(Bucket::bytes).sum() + 1.0) / count;
    List<Partition> partitions = new ArrayList<>();
    for (int i = 0; i < count; i++) partitions.add(new Partition(i, new ArrayList<>()));
    long before = 0;
    for (Bucket bucket : byOwner) {
      List<Part> run = new ArrayList<>();
      int index = (int) ((before + bucket.bytes() / 2) / share);
      for (Part part : bucket.parts()) {
        int next = wholeBuckets ? index : (int) ((before + part.bytes() / 2) / share);
        if (next != index) partitions.get(index).add(run, bucket);
        index = next;
        run.add(part);
        before += part.bytes();
      }
      partitions.get(index).add(run, bucket);
    }
    partitions.removeIf(partition -> partition.requests.isEmpty());
    return partitions;
  }

  private void add(List<Part> run, Bucket bucket) {
    if (!run.isEmpty()) requests.add(Request.of(run, bucket.urls()));
    run.clear();
  }

  long rows() {
    return requests.stream().mapToLong(Request::rows).sum();
  }

  @Override
  public InternalRow partitionKey() {
    return new GenericInternalRow(new Object[] {number});
  }

  @Override
  public String[] preferredLocations() {
    // A local master offers its cores again only when a task ends. In a stage that also reads the
    // cache, it would wait for ever for an executor on the node's host.
    if (Utils.isLocalMaster(SparkEnv.get().conf())) return new String[0];
    return requests.stream().max(Comparator.comparingLong(Request::rows)).stream()
        .map(largest -> URI.create(largest.urls().get(0)).getHost())
        .toArray(String[]::new);
  }
}
