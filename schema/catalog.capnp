@0xe6434499e92b7b71;
# Metadata on nodes' disks and in ZooKeeper. Each message is stored inside an envelope with a format
# version and a checksum (runtime/catalog/envelope.hpp).

using Cxx = import "/capnp/c++.capnp";
using Table = import "table.capnp";
$Cxx.namespace("hh::schema");

struct Manifest {
  # What one transaction changes. It is written before the commit, so it names no version: appends
  # that race need not write it again.
  table @0 :Table.Id;
  transaction @1 :Table.Id;
  layout @2 :Table.Layout;  # Only when the commit sets or changes it.
  added @3 :List(Table.Part);
  removed @4 :List(Table.Id);
  publishId @5 :Text;
  inputDigest @6 :Text;
  removesAll @7 :Bool;  # Every earlier part goes, even one that a racing commit has just added.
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
  timeMs @6 :Int64;  # Since the epoch; never less than the previous version's.
  transaction @7 :Table.Id;
  previousTransaction @8 :Table.Id;
  manifestCrc @9 :UInt32;     # The checksum in the manifest's envelope.
  layoutVersion @10 :UInt64;  # The version whose manifest has the layout in force.
  rows @11 :UInt64;           # The whole table's, after this commit.
  bytes @12 :UInt64;

  enum Change {
    create @0;
    append @1;
    drop @2;
    overwrite @3;
    reshard @4;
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
}

struct Cluster {
  # Every commit rewrites this record, which orders the commits of all tables.
  id @0 :Table.Id;
  lastEvent @1 :UInt64;
}

struct Member {
  id @0 :Table.Id;
  name @1 :Text;
  weight @2 :Float64;
  address @3 :Text;
  url @4 :Text;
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

struct Recovery {
  # In ZooKeeper while its records are being rebuilt from the nodes. No node starts meanwhile.
  heard @0 :List(Table.Id);  # The nodes whose records have been merged in.
  without @1 :List(Text);    # The names of those that the operator has given up on.
}
