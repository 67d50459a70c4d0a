package io.hungryhippos.spark;

import com.fasterxml.jackson.databind.JsonNode;
import io.hungryhippos.spark.change.Alteration;
import io.hungryhippos.spark.change.CachedRows;
import io.hungryhippos.spark.change.Procedures;
import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.HipposException;
import io.hungryhippos.spark.client.Names;
import io.hungryhippos.spark.client.TableInfo;
import io.hungryhippos.spark.sharding.BucketFunctions;
import io.hungryhippos.spark.table.HipposTable;
import io.hungryhippos.spark.write.Definition;
import io.hungryhippos.spark.write.NewTable;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.spark.sql.catalyst.analysis.NoSuchFunctionException;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.connector.catalog.FunctionCatalog;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.NamespaceChange;
import org.apache.spark.sql.connector.catalog.ProcedureCatalog;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.StagingTableCatalog;
import org.apache.spark.sql.connector.catalog.SupportsNamespaces;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.functions.UnboundFunction;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A cluster as seen from one project, with a namespace for each in reach. It caches nothing. */
public final class HipposCatalog
    implements StagingTableCatalog, SupportsNamespaces, FunctionCatalog, ProcedureCatalog {
  private String name;
  private Cluster cluster;

  @Override
  public void initialize(String name, CaseInsensitiveStringMap options) {
    this.name = name;
    this.cluster = Cluster.from(options);
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public String[] defaultNamespace() {
    return new String[] {cluster.defaultProject()};
  }

  @Override
  public Identifier[] listTables(String[] namespace) throws NoSuchNamespaceException {
    List<Identifier> tables = allTables();
    String project = Names.find(project(namespace), reachable(tables));
    if (project == null) {
      loadNamespaceMetadata(namespace);
      return new Identifier[0];
    }
    return tables.stream()
        .filter(table -> Names.same(table.namespace()[0], project))
        .toArray(Identifier[]::new);
  }

  @Override
  public HipposTable loadTable(Identifier table) throws NoSuchTableException {
    TableInfo info = find(table);
    if (info == null) throw new NoSuchTableException(table);
    return HipposTable.of(cluster, info);
  }

  @Override
  public Table loadTable(Identifier table, String version) throws NoSuchTableException {
    if (!version.matches("[0-9]{1,18}")) {
      throw new IllegalArgumentException(
          "a version is a whole number, as `hh ls` shows it, not '" + version + "'");
    }
    return loadEarlier(table, "?version=" + version);
  }

  @Override
  public Table loadTable(Identifier table, long micros) throws NoSuchTableException {
    String time = DateTimeUtils.microsToInstant(micros).toString();
    return loadEarlier(table, "?as_of=" + URLEncoder.encode(time, StandardCharsets.UTF_8));
  }

  private Table loadEarlier(Identifier table, String query) throws NoSuchTableException {
    // Asked apart, so that a missing version is not reported as a missing table.
    return loadTable(table).at(cluster.describe(path(table) + query));
  }

  @Override
  public Table createTable(
      Identifier table, org.apache.spark.sql.connector.catalog.TableInfo definition)
      throws TableAlreadyExistsException, NoSuchNamespaceException {
    StagedTable staged = stageCreate(table, definition);
    staged.commitStagedChanges();
    return HipposTable.of(cluster, cluster.describe(path(table)));
  }

  @Override
  public StagedTable stageCreate(
      Identifier table, org.apache.spark.sql.connector.catalog.TableInfo definition)
      throws TableAlreadyExistsException, NoSuchNamespaceException {
    if (find(table) != null) throw new TableAlreadyExistsException(table);
    return NewTable.create(
        cluster, project(table.namespace()), table.name(), new Definition(definition));
  }

  @Override
  public StagedTable stageReplace(
      Identifier table, org.apache.spark.sql.connector.catalog.TableInfo definition)
      throws NoSuchNamespaceException, NoSuchTableException {
    if (find(table) == null) throw new NoSuchTableException(table);
    return NewTable.replace(
        cluster, project(table.namespace()), table.name(), new Definition(definition));
  }

  @Override
  public StagedTable stageCreateOrReplace(
      Identifier table, org.apache.spark.sql.connector.catalog.TableInfo definition)
      throws NoSuchNamespaceException {
    String project = project(table.namespace());
    return find(table) == null
        ? NewTable.create(cluster, project, table.name(), new Definition(definition))
        : NewTable.replace(cluster, project, table.name(), new Definition(definition));
  }

  @Override
  public boolean dropTable(Identifier table) {
    if (!isWellFormed(table)) return false;
    try {
      cluster.change("DELETE", path(table), Map.of());
      return true;
    } catch (HipposException e) {
      if (e.code().equals("not_found")) return false;
      throw e;
    }
  }

  @Override
  public Table alterTable(Identifier table, TableChange... changes) throws NoSuchTableException {
    Map<String, Object> request = Alteration.request(changes);
    if (!request.isEmpty()) cluster.change("POST", path(table) + "/alter", request);
    CachedRows.renew(name, projectOf(table), table.name());
    return loadTable(table);
  }

  @Override
  public void renameTable(Identifier from, Identifier to) {
    List<String> parts = new ArrayList<>(List.of(to.namespace()));
    // Spark passes the new name as it was written, which may be with the catalog.
    if (parts.size() == 2 && parts.get(0).equalsIgnoreCase(name)) parts.remove(0);
    parts.add(to.name());
    if (parts.size() > 2 || to.name().contains(".")) {
      throw new IllegalArgumentException("a table is TABLE or PROJECT.TABLE, not " + to);
    }
    cluster.change("POST", path(from) + "/rename", Map.of("to", String.join(".", parts)));
  }

  @Override
  public UnboundProcedure loadProcedure(Identifier procedure) {
    return new Procedures(name, cluster).load(procedure);
  }

  @Override
  public Identifier[] listProcedures(String[] namespace) {
    return new Procedures(name, cluster).list(namespace);
  }

  @Override
  public String[][] listNamespaces() {
    return reachable(allTables()).stream()
        .sorted(String.CASE_INSENSITIVE_ORDER)
        .map(project -> new String[] {project})
        .toArray(String[][]::new);
  }

  @Override
  public String[][] listNamespaces(String[] parent) throws NoSuchNamespaceException {
    if (parent.length == 0) return listNamespaces();
    loadNamespaceMetadata(parent);
    return new String[0][];
  }

  @Override
  public Map<String, String> loadNamespaceMetadata(String[] namespace)
      throws NoSuchNamespaceException {
    String project = project(namespace);
    // `USE hh` must work also for someone who is not in the default project.
    if (!Names.same(project, cluster.defaultProject())
        && Names.find(project, reachable(allTables())) == null) {
      throw new NoSuchNamespaceException(namespace);
    }
    return Map.of();
  }

  @Override
  public void createNamespace(String[] namespace, Map<String, String> properties) {
    throw projectsAreFixed();
  }

  @Override
  public void alterNamespace(String[] namespace, NamespaceChange... changes) {
    throw projectsAreFixed();
  }

  @Override
  public boolean dropNamespace(String[] namespace, boolean cascade) {
    throw projectsAreFixed();
  }

  @Override
  public Identifier[] listFunctions(String[] namespace) {
    List<Identifier> functions = new ArrayList<>();
    for (String function : BucketFunctions.names()) {
      functions.add(Identifier.of(namespace, function));
    }
    return functions.toArray(Identifier[]::new);
  }

  @Override
  public UnboundFunction loadFunction(Identifier function) throws NoSuchFunctionException {
    UnboundFunction found = BucketFunctions.load(function.name());
    if (found == null) throw new NoSuchFunctionException(function);
    return found;
  }

  private static UnsupportedOperationException projectsAreFixed() {
    return new UnsupportedOperationException(
        "a namespace is a project, which Spark cannot create, alter or drop");
  }

  private String project(String[] namespace) throws NoSuchNamespaceException {
    if (namespace.length > 1) throw new NoSuchNamespaceException(namespace);
    return namespace.length == 0 ? cluster.defaultProject() : namespace[0];
  }

  /** The projects that this catalog acts in or still may, and those of the tables that it sees. */
  private Set<String> reachable(List<Identifier> tables) {
    Set<String> projects = new TreeSet<>();
    for (JsonNode project : cluster.get("/v1/projects")) {
      // An administrator is also shown the projects of others.
      if (project.hasNonNull("role")) projects.add(project.required("name").asText());
    }
    String acting = cluster.actingProject();
    if (acting != null) {
      String stored = Names.find(acting, projects);
      projects.removeIf(project -> !project.equals(stored));
    }
    for (Identifier table : tables) {
      String project = table.namespace()[0];
      if (projects.stream().noneMatch(known -> Names.same(known, project))) projects.add(project);
    }
    return projects;
  }

  private List<Identifier> allTables() {
    List<Identifier> tables = new ArrayList<>();
    for (JsonNode table : cluster.get("/v1/tables")) {
      String[] full = table.get("name").asText().split("\\.", 2);
      tables.add(Identifier.of(new String[] {full[0]}, full[1]));
    }
    return tables;
  }

  private static boolean isWellFormed(Identifier table) {
    return table.namespace().length <= 1;
  }

  private String projectOf(Identifier table) {
    return table.namespace().length == 0 ? cluster.defaultProject() : table.namespace()[0];
  }

  private String path(Identifier table) {
    return Cluster.tablePath(projectOf(table), table.name());
  }

  /** Null if there is no such table. */
  private TableInfo find(Identifier table) {
    if (!isWellFormed(table)) return null;
    try {
      return cluster.describe(path(table));
    } catch (HipposException e) {
      if (e.code().equals("not_found")) return null;
      throw e;
    }
  }
}
