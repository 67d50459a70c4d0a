package io.hungryhippos.spark.client;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** A catalog's options, or else the environment's. Only the driver reads them, and their files. */
public final class Settings {
  public static final List<String> NAMES =
      List.of("url", "token", "token_file", "project", "ca_file");

  private static final int MAX_FILE_BYTES = 1 << 20;
  private static final Map<String, String> ALIAS_BY_TOKEN = new ConcurrentHashMap<>();
  private static final Map<String, String> TOKEN_BY_ALIAS = new ConcurrentHashMap<>();

  private final Map<String, String> options;

  Settings(Map<String, String> options) {
    this.options = options;
  }

  /**
   * Stands for the token in this JVM only. Spark writes a session's settings to the event log with
   * each job, and there redacts only those that it was started with.
   */
  public static String alias(String token) {
    String alias = ALIAS_BY_TOKEN.computeIfAbsent(token.strip(), t -> "alias-" + UUID.randomUUID());
    TOKEN_BY_ALIAS.put(alias, token.strip());
    return alias;
  }

  String[] urls() {
    List<URI> nodes =
        Arrays.stream(setting("url", "HH_URL").split(","))
            .filter(url -> !url.isBlank())
            .map(url -> parseUrl(url.strip()))
            .toList();
    if (nodes.isEmpty()) {
      throw new HipposException(
          "invalid", "no cluster is named; set spark.sql.catalog.hh.url, as `hh spark-conf` does");
    }
    if (nodes.stream().map(URI::getScheme).distinct().count() > 1) {
      throw new HipposException(
          "invalid", nodes + " mixes https:// and http://; all nodes use TLS, or none");
    }
    return nodes.stream()
        .map(node -> node.getScheme() + "://" + node.getRawAuthority())
        .toArray(String[]::new);
  }

  String token() {
    String token = TOKEN_BY_ALIAS.getOrDefault(option("token"), option("token"));
    if (token.isEmpty()) {
      String file = option("token_file");
      token = file.isEmpty() ? variable("HH_TOKEN") : read("token_file", file).strip();
    }
    if (!token.matches("[ -~]+")) {
      throw new HipposException(
          "unauthenticated",
          "the token is missing or malformed; set HH_TOKEN for the driver, or"
              + " spark.sql.catalog.hh.token_file");
    }
    return token;
  }

  /** Null if none is named. */
  String project() {
    // Not stripped, because "sales " may be stored beside "sales". The nodes tell which is meant.
    String project = options.getOrDefault("project", "");
    if (project.isBlank()) project = System.getenv().getOrDefault("HH_PROJECT", "");
    return project.isBlank() ? null : project;
  }

  Trust trust() {
    String file = setting("ca_file", "HH_CA_FILE");
    return file.isEmpty() ? Trust.SYSTEM : Trust.only(file, read("ca_file", file));
  }

  static URI parseUrl(String url) {
    URISyntaxException cause = null;
    try {
      URI uri = new URI(url.contains("://") ? url : "http://" + url);
      if (("http".equals(uri.getScheme()) || "https".equals(uri.getScheme()))
          && uri.getHost() != null
          && uri.getPort() <= 65535
          && uri.getUserInfo() == null
          && uri.getPath().matches("/?")) {
        return uri;
      }
    } catch (URISyntaxException e) {
      cause = e;
    }
    throw new HipposException(
        "invalid", "'" + url + "' is not a node's URL; write it like http://db1:7421", cause);
  }

  private String setting(String name, String variable) {
    return option(name).isEmpty() ? variable(variable) : option(name);
  }

  private String option(String name) {
    return options.getOrDefault(name, "").strip();
  }

  private static String variable(String name) {
    return System.getenv().getOrDefault(name, "").strip();
  }

  private static String read(String option, String file) {
    try (InputStream text = Files.newInputStream(Path.of(file))) {
      return new String(text.readNBytes(MAX_FILE_BYTES), StandardCharsets.ISO_8859_1);
    } catch (IOException | InvalidPathException e) {
      throw new HipposException(
          "invalid", "cannot read the %s on the driver's machine: %s".formatted(option, e), e);
    }
  }
}
