package io.hungryhippos.spark.write;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.client.Daemons;
import io.hungryhippos.spark.client.HipposException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** One try at one task's rows. No request is repeated: a failure fails the task. */
final class Attempt {
  private static final int MAX_IN_FLIGHT = 3;
  private static final String ARROW_STREAM = "application/vnd.apache.arrow.stream";
  private static final ExecutorService SENDERS =
      Executors.newCachedThreadPool(Daemons.named("hh-rows"));

  private final Coordinator coordinator;
  private final JsonNode id;
  private final List<String> urls = new ArrayList<>();
  private final Deque<Future<JsonNode>> inFlight = new ArrayDeque<>();
  private int turn;
  private int pieces;
  private long rowsSent;

  Attempt(Coordinator coordinator, int slice) {
    this.coordinator = coordinator;
    JsonNode opened = coordinator.post("/attempts", Map.of("slice", slice));
    id = opened.get("attempt");
    opened.get("urls").forEach(url -> urls.add(url.asText()));
    turn = slice;
  }

  /** Waits while too many requests are unanswered. */
  void send(byte[] stream, int rows) {
    if (inFlight.size() == MAX_IN_FLIGHT) awaitOldest();
    String url = urls.get(Math.floorMod(turn++, urls.size()));
    String path = "/v1/attempts/" + id.asText() + "/rows?piece=" + ++pieces;
    inFlight.add(
        SENDERS.submit(() -> coordinator.cluster().send(url, "POST", path, ARROW_STREAM, stream)));
    rowsSent += rows;
  }

  /** Returns the attempt's id once its rows are durable. */
  JsonNode finish() {
    while (!inFlight.isEmpty()) awaitOldest();
    coordinator.post("/attempts/" + id.asText() + "/finish", Map.of("rows", rowsSent));
    return id;
  }

  void abandon() {
    inFlight.forEach(request -> request.cancel(true));
    inFlight.clear();
    coordinator.discard("/attempts/" + id.asText());
  }

  private void awaitOldest() {
    try {
      inFlight.element().get();
      inFlight.remove();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof RuntimeException cause) throw cause;
      throw new IllegalStateException(e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new HipposException("cancelled", "interrupted while sending rows");
    }
  }
}
