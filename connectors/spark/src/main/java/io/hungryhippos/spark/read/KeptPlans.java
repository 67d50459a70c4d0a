package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.Daemons;
import io.hungryhippos.spark.client.HipposException;
import java.lang.ref.WeakReference;
import java.util.HashSet;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A DataFrame or an RDD can be run again at any time, and then reads the files that it first
 * planned. While the driver has one, this asks the nodes not to tidy those away after a compaction.
 */
public final class KeptPlans {
  private static final Logger LOG = LoggerFactory.getLogger(KeptPlans.class);
  private static final long RENEW_S = 60;

  private record Version(Cluster cluster, String tableId, long number) {}

  // Both a scan and its RDD refer to the query.
  private record Plan(Version version, WeakReference<Query> query) {}

  private static final Queue<Plan> PLANS = new ConcurrentLinkedQueue<>();

  static {
    var timer = Executors.newSingleThreadScheduledExecutor(Daemons.named("hh-kept-plans"));
    timer.scheduleWithFixedDelay(KeptPlans::renew, RENEW_S, RENEW_S, TimeUnit.SECONDS);
  }

  private KeptPlans() {}

  static void add(Cluster cluster, Query query) {
    var version = new Version(cluster, query.tableId(), query.version());
    PLANS.add(new Plan(version, new WeakReference<>(query)));
  }

  /** Runs by itself every minute. */
  public static void renew() {
    PLANS.removeIf(plan -> plan.query.get() == null);
    Set<Version> versions = new HashSet<>();
    for (Plan plan : PLANS) versions.add(plan.version);
    for (Version version : versions) {
      try {
        version.cluster.post(
            "/v1/holds",
            Map.of("table_id", version.tableId, "version", version.number, "planned", true));
      } catch (HipposException e) {
        LOG.debug("cannot keep {} at {}: {}", version.tableId, version.number, e.getMessage());
        if (!e.worthAnotherNode()) PLANS.removeIf(plan -> plan.version.equals(version));
      }
    }
  }
}
