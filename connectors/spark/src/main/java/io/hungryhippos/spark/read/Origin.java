package io.hungryhippos.spark.read;

import io.hungryhippos.spark.client.Cluster;
import io.hungryhippos.spark.client.TableInfo;
import java.io.Serializable;

/**
 * A table as it was when a read found it. `version` was then the latest, also for a read that asked
 * for an earlier one.
 */
public record Origin(Cluster cluster, String name, String tableId, long version)
    implements Serializable {

  public static Origin of(Cluster cluster, TableInfo latest) {
    return new Origin(cluster, latest.name(), latest.id(), latest.version());
  }
}
