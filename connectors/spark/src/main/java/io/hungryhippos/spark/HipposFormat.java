package io.hungryhippos.spark;

import io.hungryhippos.spark.client.Settings;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.SupportsCatalogOptions;
import org.apache.spark.sql.connector.catalog.SupportsV1OverwriteWithSaveAsTable;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * {@code format("hh")}. Spark finds the bucket function only in a catalog, so every call goes
 * through one: {@code hh} if it is set up and the options agree with it, or else one that is added
 * to the session for those options.
 */
public final class HipposFormat
    implements SupportsCatalogOptions, SupportsV1OverwriteWithSaveAsTable, DataSourceRegister {
  private static final String CATALOGS = "spark.sql.catalog.";
  private static final String USUAL_CATALOG = "hh";

  @Override
  public String shortName() {
    return "hh";
  }

  @Override
  public Identifier extractIdentifier(CaseInsensitiveStringMap options) {
    String name = options.get("path");
    if (name == null) {
      throw new IllegalArgumentException(
          "name one table, as in load(\"sales\") or save(\"sales\")");
    }
    String[] parts = name.split("\\.", -1);
    if (parts.length > 2) {
      throw new IllegalArgumentException("a table is TABLE or PROJECT.TABLE, not '" + name + "'");
    }
    String project =
        parts.length == 2 ? parts[0] : wanted(SQLConf.get(), options).get("project");
    return Identifier.of(
        project == null ? new String[0] : new String[] {project}, parts[parts.length - 1]);
  }

  @Override
  public String extractCatalog(CaseInsensitiveStringMap options) {
    SQLConf session = SQLConf.get();
    Map<String, String> wanted = wanted(session, options);
    if (wanted.equals(settings(session, USUAL_CATALOG))) return USUAL_CATALOG;
    wanted.computeIfPresent("token", (key, token) -> Settings.alias(token));
    synchronized (HipposFormat.class) {
      for (int number = 1; ; number++) {
        String catalog = USUAL_CATALOG + "_" + number;
        if (wanted.equals(settings(session, catalog))) return catalog;
        if (session.contains(CATALOGS + catalog)) continue;
        wanted.forEach(
            (key, value) -> session.setConfString(CATALOGS + catalog + "." + key, value));
        session.setConfString(CATALOGS + catalog, HipposCatalog.class.getName());
        return catalog;
      }
    }
  }

  @Override
  public Optional<String> extractTimeTravelVersion(CaseInsensitiveStringMap options) {
    return Optional.ofNullable(options.getOrDefault("version", options.get("versionAsOf")));
  }

  @Override
  public Optional<String> extractTimeTravelTimestamp(CaseInsensitiveStringMap options) {
    return Optional.ofNullable(options.getOrDefault("as_of", options.get("timestampAsOf")));
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    throw outsideCatalog();
  }

  @Override
  public Table getTable(StructType schema, Transform[] keys, Map<String, String> properties) {
    throw outsideCatalog();
  }

  private static UnsupportedOperationException outsideCatalog() {
    return new UnsupportedOperationException(
        "format hh serves batch load(TABLE) and save(TABLE); in SQL, name the table "
            + "hh.PROJECT.TABLE");
  }

  static Map<String, String> wanted(SQLConf session, CaseInsensitiveStringMap options) {
    Map<String, String> usual = settings(session, USUAL_CATALOG);
    Map<String, String> wanted = usual == null ? new HashMap<>() : usual;
    // One cluster's token must not be sent to another.
    boolean elsewhere = options.containsKey("url") && !options.get("url").equals(wanted.get("url"));
    if (elsewhere || options.containsKey("token") || options.containsKey("token_file")) {
      wanted.remove("token");
      wanted.remove("token_file");
    }
    for (String key : Settings.NAMES) {
      if (options.containsKey(key)) wanted.put(key, options.get(key));
    }
    return wanted;
  }

  /** Null unless the catalog is one of ours. */
  private static Map<String, String> settings(SQLConf session, String catalog) {
    if (!session.getConfString(CATALOGS + catalog, "").equals(HipposCatalog.class.getName())) {
      return null;
    }
    Map<String, String> settings = new HashMap<>();
    for (String key : Settings.NAMES) {
      String setting = CATALOGS + catalog + "." + key;
      if (session.contains(setting)) settings.put(key, session.getConfString(setting));
    }
    return settings;
  }
}
