@0xc7a1f5d2b3e49a61;
# Who may do what, and the audit log. Stored in envelopes, like the messages of catalog.capnp.

using Cxx = import "/capnp/c++.capnp";
using Table = import "table.capnp";
$Cxx.namespace("hh::schema");

struct Directory {
  # In ZooKeeper, and on every node for recovery. Names match without regard to ASCII case.
  revision @0 :UInt64;  # Rises by one with each change.
  users @1 :List(User);
  tokens @2 :List(Token);
  projects @3 :List(Project);
  shares @4 :List(Share);
  seeds @5 :List(Text);  # The digest of each token ever taken from a node's admin-token-file.
  recent @6 :List(AuditEntry);  # The last changes, so that none can go unrecorded.

  struct User {
    name @0 :Text;
    admin @1 :Bool;
  }

  struct Token {
    id @0 :Text;
    digest @1 :Text;  # SHA-256, in hexadecimal.
    user @2 :Text;
    project @3 :Text;  # If set, the only one that it acts in.
    label @4 :Text;
    createdMs @5 :Int64;
    expiresMs @6 :Int64;  # 0 for never.
    madeBy @7 :Text;      # The id of the token with which it ends, if any.
  }

  struct Project {
    name @0 :Text;
    members @1 :List(Member);
    quota :union {
      none @2 :Void;
      bytes @3 :UInt64;
    }
    createdMs @4 :Int64;  # Earlier audit entries with its name are another project's.
    topics @5 :List(Topic);
    ingests @6 :List(Ingest);
  }

  struct Member {
    user @0 :Text;
    role @1 :Role;
  }

  enum Role {
    scientist @0;
    owner @1;
  }

  struct Share {
    table @0 :Table.Id;
    project @1 :Text;  # Whose members may read it.
    since @2 :UInt64;  # The table's version when it was shared; 0 from 0.1.0.
  }
}

struct Topic {
  name @0 :Text;
  brokerName @1 :Text;
  columns @2 :List(Table.Column);  # Its schema, if it has one.
  sharedWith @3 :List(Text);       # Projects.
}

struct Ingest {
  # Moves a topic's records into a table. How far it has got is in the table's manifests.
  name @0 :Text;
  table @1 :Table.Id;
  rejects @2 :Text;    # A table of the same project.
  topic @3 :Text;      # project.topic; or, with `brokers`, its name there.
  brokers @4 :Text;    # Empty for the cluster's own.
  settings @5 :Data;   # For `brokers`: JSON, encrypted with the cluster's secret.
  source @6 :Text;     # As in a StreamPosition.
  start @7 :List(Int64);
  replaces @8 :Table.StreamPosition;  # While the table is here, `start` counts in its place.
  intervalMs @9 :UInt32;
  paused @10 :Bool;

  format @11 :Table.RecordFormat;
  columns @12 :List(Text);  # The fields of a CSV record.
  delimiter @13 :UInt8;
  decimalMark @14 :UInt8;   # 0 if none was given.
  dateFormat @15 :Text;
  nulls @16 :List(Text);
  ticksPerSecond @17 :Int64;  # Of a JSON number that stands for a time; 0 if it was not given.
  ignoreUnknown @18 :Bool;
}

struct AuditEntry {
  timeMs @0 :Int64;
  node @1 :Text;
  user @2 :Text;     # Empty if the token is unknown.
  token @3 :Text;    # Its id.
  project @4 :Text;  # Whose owners may see this entry.
  action @5 :Text;
  detail @6 :Text;
  revision @7 :UInt64;  # Of the directory that a change made; 0 for a refusal.
}

struct AuditEntries {
  entries @0 :List(AuditEntry);
}
