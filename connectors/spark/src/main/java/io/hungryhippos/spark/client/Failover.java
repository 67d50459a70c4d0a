package io.hungryhippos.spark.client;

import java.io.IOException;
import java.net.ConnectException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Walks through the nodes that can serve one request. */
public final class Failover {
  private static final long SUSPICION_NS = 30_000_000_000L;
  // Nodes that could not be reached lately are tried last.
  private static final Map<String, Long> FAILED_AT = new ConcurrentHashMap<>();

  private final List<String> urls = new ArrayList<>();
  private final List<String> failures = new ArrayList<>();
  private HipposException reported;
  private int index;

  public Failover(List<String> bestFirst) {
    FAILED_AT.values().removeIf(time -> System.nanoTime() - time > SUSPICION_NS);
    List<String> suspects = new ArrayList<>();
    for (String url : bestFirst) (FAILED_AT.containsKey(url) ? suspects : urls).add(url);
    urls.addAll(suspects);
  }

  public String url() {
    return urls.get(index % urls.size());
  }

  /** Gives every node another chance: a long read can outlast several restarts. */
  public void madeProgress() {
    failures.clear();
    reported = null;
  }

  /** Takes an IOException or a HipposException, and throws if no other node is worth trying. */
  public void moveOn(Exception failure) {
    if (Connection.isCancelled()) throw HipposException.cancelled(failure);
    if (failure instanceof HipposException fromNode) {
      if (!fromNode.worthAnotherNode()) throw fromNode;
      if (reported == null) reported = fromNode;
    } else if (failure instanceof IOException) {
      FAILED_AT.put(url(), System.nanoTime());
    }
    failures.add(url() + ": " + failure.getMessage());
    index++;
    if (failures.size() < urls.size()) return;
    if (reported != null) throw reported;
    String causes = String.join("; ", failures);
    String remedy = "see `hh status`";
    if (url().startsWith("http:") && !(failure instanceof ConnectException)) {
      remedy += ", and write https:// if the nodes have TLS";
    }
    throw new HipposException(
        "unavailable", "no node answers (" + causes + "); " + remedy, failure);
  }
}
