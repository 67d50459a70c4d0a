package io.hungryhippos.spark.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Set;

/** A failure with one of the codes in docs/reference/http-api.md. */
public final class HipposException extends RuntimeException {
  private static final long serialVersionUID = 1L;
  private static final Set<String> SAME_ON_EVERY_NODE =
      Set.of("invalid", "unauthenticated", "forbidden", "not_found", "conflict");

  private final String code;

  public HipposException(String code, String message) {
    this(code, message, null);
  }

  public HipposException(String code, String message, Throwable cause) {
    super(message, cause);
    this.code = code;
  }

  /** From a node's {@code {"code", "message"}}. */
  public static HipposException from(JsonNode error) {
    return new HipposException(error.path("code").asText(), error.path("message").asText());
  }

  public static HipposException cancelled(Throwable cause) {
    return new HipposException("cancelled", "the request was cancelled", cause);
  }

  public static HipposException oldNode() {
    return new HipposException(
        "unsupported", "a node is older than Spark's connector; upgrade the nodes first");
  }

  public String code() {
    return code;
  }

  public boolean worthAnotherNode() {
    return !SAME_ON_EVERY_NODE.contains(code);
  }
}
