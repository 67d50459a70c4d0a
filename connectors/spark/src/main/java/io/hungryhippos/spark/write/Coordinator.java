package io.hungryhippos.spark.write;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.HipposException;
import io.hungryhippos.spark.client.Json;
import java.io.Serializable;
import org.slf4j.LoggerFactory;

/** The node that holds a transaction. Paths are relative to that transaction's. */
record Coordinator(Cluster cluster, String url, String transactionPath) implements Serializable {
  static Coordinator of(Cluster cluster, JsonNode opened) {
    return new Coordinator(
        cluster,
        opened.get("url").asText(),
        "/v1/transactions/" + opened.get("transaction").asText());
  }

  JsonNode post(String path, Object body) {
    return cluster.send(url, "POST", transactionPath + path, null, Json.write(body));
  }

  /** Never fails: what is not freed now is freed when the transaction ends or expires. */
  void discard(String path) {
    // A killed task is interrupted, which would stop the request before it was sent.
    boolean interrupted = Thread.interrupted();
    try {
      cluster.send(url, "DELETE", transactionPath + path, null, null);
    } catch (HipposException e) {
      LoggerFactory.getLogger(Coordinator.class).info("not freed: {}", e.getMessage());
    } finally {
      if (interrupted) Thread.currentThread().interrupt();
    }
  }
}
