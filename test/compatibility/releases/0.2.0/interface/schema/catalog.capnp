@0xe6434499e92b7b71;
# Metadata on nodes' disks and in ZooKeeper. Each message is stored inside an envelope with a format
# version and a checksum (runtime/meta/catalog/envelope.hpp).

using Cxx = import "/capnp/c++.capnp";
using Table = import "table.capnp";
$Cxx.namespace("hh::schema");

struct Manifest {
  # What one transaction changes. It is written before the commit, so it names no version: appends
  # that race need not write it again.
  table @0 :Table.Id;
  transaction @1 :Table.Id;
  layout @2 :Table.Layout;  # Only when the commit sets or changes it.
  added @3 :List(Table.Part);  # A rollback adds parts that earlier transactions wrote.
  removed @4 :List(Table.Id);  # Fresh parts and segments.
  publishId @5 :Text;
  inputDigest @6 :Text;
  removesAll @7 :Bool;  # Every earlier part goes, even one that a racing commit has just added.
  annotations @8 :Annotations;  # Those that change. An empty one is removed.
  rowsDigest @9 :Text;
  idsAdded @10 :List(Receipt);  # Other commits' publish ids, which a rollback or an import brings.
  idsRemoved @11 :List(Text);
  segments @12 :List(Table.Segment);  # Added.
  replacesFrom @13 :UInt64;
  # Unless 0, what it adds has just the rows of what it removes, with their origins. So the versions
  # from this one on can be read from the new files, and the old ones can go.
  marks @14 :List(Table.Mark);  # Of parts that the table has, or that this adds.
  past @15 :List(Table.Part);
  # The marked rows of what a compaction removes, which only earlier versions have. `marks` says
  # until when.
  positions @16 :List(Table.StreamPosition);  # Those that change. One with no offsets is removed.
}

struct Receipt {
  # What a table remembers of a publish, so that a repeat of it adds nothing.
  id @0 :Text;
  inputDigest @1 :Text;  # The client's own, of what it read. May be empty.
  rowsDigest @2 :Text;   # The nodes', of the rows in any order. Empty unless a user chose the id.
  transaction @3 :Table.Id;  # Zero if it was imported.
  version @4 :UInt64;        # 0 for that of the manifest which brings it.
  timeMs @5 :Int64;
  rows @6 :UInt64;
  parts @7 :UInt64;
  bytes @8 :UInt64;
  replacedRows @9 :UInt64;
  created @10 :Bool;
}

struct Annotations {
  # What users have said about a table and its columns.
  entries @0 :List(Entry);

  struct Entry {
    column @0 :Int32;  # Its id, or 0 for the table.
    description @1 :Text;
    tags @2 :List(Text);
    data @3 :Text;    # JSON, or empty.
    schema @4 :Text;  # A JSON Schema for `data`, or empty.
  }
}

struct Commit {
  # Makes a manifest a version. It exists only once ZooKeeper has accepted it, and it is also the
  # event log's entry.
  table @0 :Table.Id;
  version @1 :UInt64;
  event @2 :UInt64;  # Rises by one with each commit in the cluster.
  change @3 :Change;
  project @4 :Text;
  name @5 :Text;
  timeMs @6 :Int64;  # Since the epoch. More than the previous version's, unless that is far ahead.
  transaction @7 :Table.Id;
  previousTransaction @8 :Table.Id;
  manifestCrc @9 :UInt32;     # The checksum in the manifest's envelope.
  layoutVersion @10 :UInt64;  # The version whose manifest has the layout in force.
  rows @11 :UInt64;           # The whole table's, after this commit.
  bytes @12 :UInt64;
  parts @13 :UInt64;
  oldestVersion @14 :UInt64;  # Those before it have expired. It never falls.
  settings @15 :Settings;
  rowsAdded @16 :UInt64;      # A row that only moves to another part is neither added nor removed.
  rowsRemoved @17 :UInt64;
  partsAdded @18 :UInt64;
  partsRemoved @19 :UInt64;
  bytesAdded @20 :UInt64;
  annotationsVersion @21 :UInt64;  # The last version that changed any, or 0.
  keptBytes @22 :UInt64;           # Of the parts of all versions that have not expired.
  origin @23 :Origin;
  user @24 :Text;               # Empty for the nodes' own upkeep, and from 0.1.0.
  contentVersion @25 :UInt64;   # The last version that changed rows or columns; 0 from 0.1.0.
  latestMs @26 :Int64;          # If clocks disagreed, the latest that `timeMs` can really have been.
  upkeepVersions @27 :UInt64;   # How many versions in a row, up to this one, no user asked for.

  struct Origin {
    # How the table stands to its copies on other clusters.
    lineage @0 :Table.Id;  # The id that all copies share; zero for the table's own.
    term @1 :UInt64;       # Rises with each promotion.
    role @2 :Role;
    # Of the last image that it took. `event` is 0 if it has been changed since.
    imported @3 :Table.Id;
    cluster @4 :Table.Id;
    event @5 :UInt64;
    transaction @6 :Table.Id;  # The one that made `event`; zero from 0.1.0.
  }

  enum Role {
    primary @0;
    demoted @1;
    replica @2;
  }

  struct Settings {
    retentionSeconds @0 :UInt64;  # How long a version stays after the next has replaced it.
    sortBy @1 :List(Int32);       # The ids of the columns that compaction orders rows by.
    autoCompact @2 :Bool;
    notation @3 :Table.Notation;
  }

  enum Change {
    create @0;
    append @1;
    drop @2;
    overwrite @3;
    reshard @4;
    replace @5;
    delete @6;
    alter @7;
    rename @8;
    rollback @9;
    compact @10;
    vacuum @11;
    undrop @12;
    purge @13;  # Ends a dropped table. No commit follows it.
    annotate @14;
    import @15;  # It may also rename the table, and bring a dropped one back.
    promote @16;
    demote @17;
  }
}

struct Checkpoint {
  # Stands in for a commit and all before it. Each node makes its own, or copies another node's.
  commit @0 :Commit;
  layout @1 :Table.Layout;
  parts @2 :List(Table.Part);
  publishes @3 :List(Publish);  # What 0.1.0 wrote in place of `receipts`.
  annotations @4 :Annotations;
  receipts @5 :List(Receipt);
  segments @6 :List(Table.Segment);
  marks @7 :List(Table.Mark);
  positions @8 :List(Table.StreamPosition);

  struct Publish {
    commit @0 :Commit;
    publishId @1 :Text;
    inputDigest @2 :Text;
  }
}

struct Head {
  # A table's record in ZooKeeper. The last commit is current. An earlier one stays until a later
  # committer has synced it on the nodes, so a coordinator that dies leaves no gap.
  commits @0 :List(Commit);
  heldBy @1 :Table.Id;  # While this transaction has its lease, other commits wait for it.
}

struct NameEntry {
  table @0 :Table.Id;
}

struct Lease {
  table @0 :Table.Id;
  coordinator @1 :Table.Id;
  epoch @2 :UInt64;  # Its parts are placed by this ring or a later one.
  compacts @3 :Bool;  # So that two compactions do not do the same work.
}

struct Cluster {
  # Every commit and change of the directory rewrites this record, which orders them all.
  id @0 :Table.Id;
  lastEvent @1 :UInt64;
  directoryRevision @2 :UInt64;
}

struct Member {
  id @0 :Table.Id;
  name @1 :Text;
  weight @2 :Float64;
  address @3 :Text;
  url @4 :Text;
  zone @5 :Text;
}

struct Ring {
  epoch @0 :UInt64;
  members @1 :List(Member);
  owners @2 :List(List(UInt16));  # [n][b]: the index of the member that owns bucket b of 2^n.
  leavers @3 :List(Member);  # They own nothing, but may still hold parts.
  removed @4 :List(Table.Id);  # The latest that have left, so that a restart does not add one again.
  revision @5 :UInt64;  # Rises with every change.
}

struct Identity {
  # Ties a data folder to one node of one cluster.
  node @0 :Table.Id;
  cluster @1 :Table.Id;
}

struct Source {
  # How far a project has been replicated from another cluster. Times are by this cluster's clock.
  project @0 :Text;
  cluster @1 :Table.Id;
  fence @2 :UInt64;  # An image read before this event creates no table: that may be a dropped one.
  event @3 :UInt64;  # The replicas equalled the source at this event, and at `currentMs`.
  currentMs @4 :Int64;
  heardMs @5 :Int64;
  fault @6 :Text;
  access @7 :Text;  # The project's members and shares at the source, as JSON. Only for people.
  markEvent @8 :UInt64;  # A commit of the source, whose history had every replica's state by then.
  markTransaction @9 :Table.Id;
}

struct Recovery {
  # In ZooKeeper while its records are being rebuilt from the nodes. No node starts meanwhile.
  heard @0 :List(Table.Id);  # The nodes whose records have been merged in.
  without @1 :List(Text);    # The names of those that the operator has given up on.
}
