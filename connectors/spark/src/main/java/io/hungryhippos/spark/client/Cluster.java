package io.hungryhippos.spark.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where a cluster is, and requests to it, which all act in one project. Thread-safe. */
public final class Cluster implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final String JSON = "application/json";
  private static final String TABLES = "/v1/tables/";
  private static final long MAX_SILENCE_NS = 600_000_000_000L;
  private static final Pattern IGNORED_BY_OLD_NODES =
      Pattern.compile("\"(if_version|primary_key|based_on|removals)\":");

  private final String[] urls;
  private final String token;
  private final Trust trust;
  private final String defaultProject;
  // Set once: by the settings, or by the first table that the nodes allow. Tasks are made later,
  // so their copies have it.
  private final AtomicReference<String> acting;

  private Cluster(Settings settings) {
    urls = settings.urls();
    token = settings.token();
    trust = usesTls() ? settings.trust() : Trust.SYSTEM;
    acting = new AtomicReference<>(settings.project());
    defaultProject = Objects.requireNonNullElse(acting.get(), "default");
  }

  public static Cluster from(Map<String, String> options) {
    return new Cluster(new Settings(options));
  }

  public static String tablePath(String project, String table) {
    return TABLES + encode(project + "." + table);
  }

  private static String encode(String name) {
    return URLEncoder.encode(name, StandardCharsets.UTF_8).replace("+", "%20");
  }

  private static String projectIn(String tablePath) {
    String encoded = tablePath.substring(TABLES.length(), tablePath.indexOf('.'));
    return URLDecoder.decode(encoded, StandardCharsets.UTF_8);
  }

  private boolean usesTls() {
    return urls[0].startsWith("https:");
  }

  /** The project of a table whose name has none. */
  public String defaultProject() {
    return defaultProject;
  }

  /** Null until it is settled. */
  public String actingProject() {
    return acting.get();
  }

  /** Takes effect only if no project is settled yet, and says whether it did. */
  public boolean settleOn(String project) {
    return acting.compareAndSet(null, project);
  }

  /** `path` is a table's, with any query. */
  public TableInfo describe(String path) {
    return TableInfo.from(settling(() -> get(path), t -> t.required("acting_project").asText()));
  }

  public JsonNode openTransaction(String tablePath, Object json) {
    return settling(() -> post(tablePath + "/transactions", json), reply -> projectIn(tablePath));
  }

  private JsonNode settling(Supplier<JsonNode> request, Function<JsonNode, String> actsIn) {
    if (acting.get() != null) return request.get();
    JsonNode reply = request.get();
    String project = actsIn.apply(reply);
    // If another thread chose first, the nodes must judge this request in its project.
    return settleOn(project) || project.equals(acting.get()) ? reply : request.get();
  }

  /** The same through every catalog that reaches this cluster. */
  public String id() {
    return get("/v1/cluster").required("id").asText();
  }

  public List<String> urls() {
    return List.of(urls);
  }

  public JsonNode get(String path) {
    return askAnyNode(new Failover(urls()), "GET", path, null);
  }

  /** Asks each node in turn, so the request must be safe to repeat. */
  public JsonNode post(String path, Object json) {
    return askAnyNode(new Failover(urls()), "POST", path, Json.write(json));
  }

  /** Asks one live node, once, and waits for as long as that node lives. */
  public JsonNode change(String method, String path, Object json) {
    String url = liveNode();
    try (Reply reply = open(url, method, path, JSON, Json.write(json), Long.MAX_VALUE)) {
      if (path.startsWith(TABLES)) settleOn(projectIn(path));
      return reply.json();
    } catch (IOException e) {
      throw new HipposException(
          "unavailable",
          "the change was not confirmed, so look at the table's history before repeating it: "
              + (url + ": " + e.getMessage()),
          e);
    }
  }

  private String liveNode() {
    Failover failover = new Failover(urls());
    askAnyNode(failover, "GET", "/v1/cluster", null);
    return failover.url();
  }

  private JsonNode askAnyNode(Failover failover, String method, String path, byte[] body) {
    while (true) {
      try (Reply reply = open(failover.url(), method, path, JSON, body, MAX_SILENCE_NS)) {
        return reply.json();
      } catch (IOException | HipposException e) {
        failover.moveOn(e);
      }
    }
  }

  /**
   * Asks one node, once. `contentType` and `body` may be null. A broken connection is
   * `unavailable`, with an IOException as its cause.
   */
  public JsonNode send(String url, String method, String path, String contentType, byte[] body) {
    try (Reply reply = open(url, method, path, contentType, body, MAX_SILENCE_NS)) {
      return reply.json();
    } catch (IOException e) {
      throw new HipposException("unavailable", url + ": " + e.getMessage(), e);
    }
  }

  /** Posts JSON to one node, for a reply that is not JSON. */
  public Reply stream(String url, String path, Object json) throws IOException {
    return open(url, "POST", path, JSON, Json.write(json), MAX_SILENCE_NS);
  }

  /** A node of 0.1.0 would carry the request out as if it had no such field. */
  private void refuseOldNode(String url, byte[] json) throws IOException {
    Matcher field = IGNORED_BY_OLD_NODES.matcher(new String(json, StandardCharsets.UTF_8));
    if (!field.find()) return;
    try (Reply reply = open(url, "GET", "/v1/cluster", null, null, MAX_SILENCE_NS)) {
      JsonNode about = reply.json();
      if (about.has("release")) return;
      throw new HipposException(
          "unavailable",
          "%s must wait until every node has been upgraded, and %s has not"
              .formatted(field.group(1), about.path("node").asText()));
    }
  }

  private Reply open(
      String url, String method, String path, String contentType, byte[] body, long maxSilenceNs)
      throws IOException {
    URI node = Settings.parseUrl(url);
    if (usesTls() && !node.getScheme().equals("https")) {
      throw new HipposException(
          "invalid",
          "the cluster names %s, but a client that starts with https:// never goes on without TLS"
                  .formatted(url)
              + "; give every node a certificate");
    }
    byte[] content = body == null ? new byte[0] : body;
    if (contentType == null || contentType.equals(JSON)) refuseOldNode(url, content);
    var head = new StringJoiner("\r\n", "", "\r\n\r\n");
    head.add(method + " " + path + " HTTP/1.1");
    head.add("Host: " + node.getRawAuthority());
    head.add("Authorization: Bearer " + token);
    if (acting.get() != null) head.add("X-HH-Project: " + encode(acting.get()));
    head.add("Content-Type: " + (contentType == null ? JSON : contentType));
    head.add("Content-Length: " + content.length);
    return Reply.over(new Connection(node, trust, maxSilenceNs), head.toString(), content);
  }
}
