package io.hungryhippos.spark.read;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.Daemons;
import io.hungryhippos.spark.client.Failover;
import io.hungryhippos.spark.client.HipposException;
import io.hungryhippos.spark.client.Reply;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps vacuum from removing one version while any of its readers runs. The driver has one
 * connection for each version and catalog, however many queries read it.
 */
final class Hold {
  private static final Logger LOG = LoggerFactory.getLogger(Hold.class);
  private static final long SWEEP_MS = 50;
  private static final long RETRY_MS = 500;

  // One catalog's access may end while another's goes on.
  private record Version(Cluster cluster, String tableId, long number) {}

  // Its lock also guards every hold's readers.
  private static final Map<Version, Hold> HELD = new HashMap<>();

  private final Cluster cluster;
  private final Version version;
  private final List<BooleanSupplier> readers = new ArrayList<>();
  private final CountDownLatch answered = new CountDownLatch(1);
  private final Set<String> urls;
  private boolean taken;

  private Hold(Version version) {
    this.cluster = version.cluster;
    this.version = version;
    this.urls = new LinkedHashSet<>(cluster.urls());
  }

  /** Does not wait. `isRunning` is polled, since Spark may drop the event that tells of an end. */
  static Hold keep(Cluster cluster, String tableId, long number, BooleanSupplier isRunning) {
    var version = new Version(cluster, tableId, number);
    synchronized (HELD) {
      Hold hold = HELD.get(version);
      if (hold == null) {
        hold = new Hold(version);
        HELD.put(version, hold);
        start("hh-hold-readers", hold::outlastReaders);
      }
      hold.readers.add(isRunning);
      return hold;
    }
  }

  /** Returns once the version is held, or cannot be. A read without a hold is never wrong. */
  void awaitAnswer() {
    try {
      answered.await();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw HipposException.cancelled(e);
    }
  }

  private static Thread start(String name, Runnable work) {
    Thread thread = Daemons.named(name).newThread(work);
    thread.start();
    return thread;
  }

  private void outlastReaders() {
    Thread connection = start("hh-hold", this::stayConnected);
    while (pause(SWEEP_MS) && hasReaders()) {}
    connection.interrupt();
  }

  private boolean hasReaders() {
    synchronized (HELD) {
      readers.removeIf(reader -> !reader.getAsBoolean());
      if (readers.isEmpty()) HELD.remove(version);
      return !readers.isEmpty();
    }
  }

  private void stayConnected() {
    do {
      try {
        holdOnAnyNode();
      } catch (HipposException e) {
        if (e.code().equals("cancelled")) return;
        LOG.info("cannot hold {} at {}: {}", version.tableId, version.number, e.getMessage());
        if (!e.worthAnotherNode()) return;
      } finally {
        answered.countDown();
      }
    } while (pause(RETRY_MS));
  }

  /** Ends only by throwing. */
  private void holdOnAnyNode() {
    var failover = new Failover(List.copyOf(urls));
    while (true) {
      var request = Map.of("table_id", version.tableId, "version", version.number, "resume", taken);
      try (Reply reply = cluster.stream(failover.url(), "/v1/holds", request)) {
        ByteBuffer beat = ByteBuffer.allocate(1);
        reply.readFully(beat);
        answered.countDown();
        if (!taken) {
          taken = true;
          // The settings may name only the node that is about to fail.
          JsonNode members = cluster.send(failover.url(), "GET", "/v1/cluster", null, null);
          urls.addAll(members.required("nodes").findValuesAsText("url"));
          failover = new Failover(List.copyOf(urls));
        }
        failover.madeProgress();
        while (true) reply.readFully(beat.clear());
      } catch (IOException | HipposException e) {
        failover.moveOn(e);
      }
    }
  }

  /** False if interrupted. */
  private static boolean pause(long milliseconds) {
    try {
      Thread.sleep(milliseconds);
      return true;
    } catch (InterruptedException e) {
      return false;
    }
  }
}
