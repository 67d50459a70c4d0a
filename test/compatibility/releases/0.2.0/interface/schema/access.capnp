@0xc7a1f5d2b3e49a61;
# Who may do what, and the audit log. Stored in envelopes, like the messages of catalog.capnp.

using Cxx = import "/capnp/c++.capnp";
using Table = import "table.capnp";
$Cxx.namespace("hh::schema");

struct Directory {
  # In ZooKeeper, and on every node for recovery. Names match without regard to ASCII case.
  # The root record lists pages. Each is a Directory too, with some of the users, tokens, projects,
  # shares or jobs. Format 1 has no pages, and keeps everything in the root.
  revision @0 :UInt64;  # Rises by one with each change.
  users @1 :List(User);
  tokens @2 :List(Token);
  projects @3 :List(Project);
  shares @4 :List(Share);
  seeds @5 :List(Text);  # The digest of each token ever taken from a node's admin-token-file.
  recent @6 :List(AuditEntry);  # The last changes, so that none can go unrecorded.
  pages @7 :List(Page);
  jobs @8 :List(Job);
  peers @9 :List(Peer);
  removedUsers @10 :List(UInt64);  # The ids of other clusters' users who were last removed here.

  struct Page {
    # A page is never changed. These three are its name.
    number @0 :UInt16;    # 256 times its kind, plus a hash of its entries' names.
    stamp @1 :UInt32;     # Random, since two nodes may propose the same revision.
    revision @2 :UInt64;  # That wrote it.
  }

  struct User {
    name @0 :Text;
    admin @1 :Bool;
    roles @2 :List(Membership);
    signIn @3 :SignIn;
    origin @4 :Table.Id;  # The cluster that made the user, unless that is this one.
    endedTokens @5 :List(Text);  # Digests of other clusters' tokens that were ended here.
    id @6 :UInt64;  # Tells two people of one name apart. If it is 0, it follows from name and origin.
  }

  struct SignIn {
    method @0 :Method;
    passwordHash @1 :Text;
    identity @2 :Text;  # At the LDAP server or OIDC provider. Empty until the first sign-in.
    totpSecret @3 :Text;
    changedMs @4 :Int64;  # Between two clusters, the later one wins.

    enum Method {
      none @0;
      password @1;
      ldap @2;
      oidc @3;
    }
  }

  struct Membership {
    project @0 :Text;
    role @1 :Role;
  }

  struct Token {
    id @0 :Text;
    digest @1 :Text;  # SHA-256, in hexadecimal.
    user @2 :Text;
    project @3 :Text;  # If set, the only one that it acts in.
    label @4 :Text;
    createdMs @5 :Int64;
    expiresMs @6 :Int64;  # 0 for never.
    madeBy @7 :Text;      # The id of the token with which it ends, if any; or @ and a user.
    kind @8 :Kind;
    origin @9 :Table.Id;  # As a user's.

    enum Kind {
      standing @0;
      session @1;  # From signing in.
      run @2;      # Ends with its run of a job.
      backup @3;   # An administrator's, which acts as an owner of every project.
    }
  }

  struct Project {
    name @0 :Text;
    members @1 :List(Member);  # Only in format 1. Users have their roles now.
    quota :union {
      none @2 :Void;
      bytes @3 :UInt64;
    }
    createdMs @4 :Int64;  # Earlier audit entries with its name are another project's.
    topics @5 :List(Topic);
    ingests @6 :List(Ingest);
    cpuQuotaS @7 :Int64 = -1;  # For each month; -1 for none.
    origin @8 :Table.Id;       # As a user's.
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
    project @1 :Text;  # Whose members may read it; empty if anyone may.
    since @2 :UInt64;  # The table's version when it was shared; 0 from 0.1.0.
  }

  struct Peer {
    # Another cluster, whose public tables can be searched and imported.
    name @0 :Text;
    url @1 :Text;
    ca @2 :Text;  # PEM; empty for the system's.
  }
}

struct AccessImage {
  # Who may do what, for a backup or another cluster. Every origin is filled in, and a share names
  # its table by lineage.
  cluster @0 :Table.Id;
  directory @1 :Directory;
  projects @2 :List(Text);  # Those that it is for. It has only their shares and jobs.
}

struct Job {
  project @0 :Text;
  name @1 :Text;  # A notebook server's is a dot and its user's name.
  kind @2 :Kind;
  user @3 :Text;  # Its creator; empty once that user has been removed.
  files @4 :List(Text);  # The program first.
  arguments @5 :List(Text);
  mainClass @6 :Text;
  schedule @7 :Text;
  nextRunMs @8 :Int64;  # 0 without a schedule.
  timeoutS @9 :UInt32;
  lastNumber @10 :UInt64;
  runs @11 :List(Run);  # Oldest first.

  enum Kind {
    python @0;
    spark @1;
    notebook @2;
  }

  struct Run {
    number @0 :UInt64;
    state @1 :State;
    user @2 :Text;  # Whom it acts as.
    scheduled @3 :Bool;
    arguments @4 :List(Text);  # Until it ends.
    endsWith @5 :Text;         # The id of the token that started a notebook server.
    node @6 :Text;
    nodeId @7 :Table.Id;
    tokenDigest @8 :Text;
    stopping @9 :Bool;
    url @10 :Text;  # Of a notebook server that answers.
    queuedMs @11 :Int64;
    startedMs @12 :Int64;
    endedMs @13 :Int64;
    cpuMs @14 :UInt64;
    exitStatus @15 :Int32 = -1;
    fault @16 :Text;
  }

  enum State {
    queued @0;
    running @1;
    succeeded @2;
    failed @3;
    stopped @4;
  }
}

struct Tallies {
  # Counts that expire, in ZooKeeper alone: CPU time, and attempts to sign in.
  entries @0 :List(Entry);

  struct Entry {
    key @0 :UInt64;  # A hash of what is counted.
    count @1 :UInt64;
    endsMs @2 :Int64;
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
