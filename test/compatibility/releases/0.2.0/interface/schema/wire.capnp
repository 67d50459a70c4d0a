@0xdbcf31c7ca90026b;
# Requests between processes; runtime/net/wire/frame.hpp describes the frames that carry them. A request
# is known by its struct's type id, and is answered by its nested Reply or by a Failure. Bulk bytes
# follow a message as its attachment. Each request states who may send it, its lane and its deadline.

using Cxx = import "/capnp/c++.capnp";
using Table = import "table.capnp";
using Access = import "access.capnp";
using Catalog = import "catalog.capnp";
$Cxx.namespace("hh::wire");

enum Role {
  user @0;
  node @1;
}

enum Lane {
  # Each lane is a connection with its own credit. A request waits only on requests in later lanes,
  # so full windows cannot deadlock, and bulk data never delays control.
  control @0;
  chunks @1;
  rows @2;
  files @3;
}

struct Failure {
  code @0 :UInt16;  # hh::Code
  message @1 :Text;
}

struct Hello {
  # The first request on every connection.
  role @0 :Role;
  credential @1 :Text;   # A user's token, or a digest of the cluster's secret and `target`.
  target @2 :Table.Id;   # The node that the sender means to reach; zero if any will do.
  project @3 :Text;      # The one that a user acts in; if empty, that of each request's table.
  struct Reply {}
}

# From a publisher to the supervisor that coordinates its publish.

struct Outcome {
  # A durable commit, as its publisher sees it.
  project @0 :Text;
  name @1 :Text;
  version @2 :UInt64;
  rows @3 :UInt64;
  parts @4 :UInt64;
  bytes @5 :UInt64;
  created @6 :Bool;
  inputDigest @7 :Text;
  repeated @8 :Bool;  # An earlier commit had this publish id; nothing was added.
  replacedRows @9 :UInt64;
  rowsDigest @10 :Text;
}

struct Describe {
  const sender :Role = user;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 120;
  table @0 :Text;  # project.table
  publishId @1 :Text;
  struct Reply {
    ring @0 :Catalog.Ring;
    head @1 :Catalog.Commit;  # Absent, like `layout`, if there is no such table.
    layout @2 :Table.Layout;
    earlier @3 :Outcome;      # The commit that used `publishId`, if any.
    table @4 :Text;           # The name that the given one stands for.
  }
}

struct Begin {
  # Opens a transaction, which is aborted if this connection closes.
  const sender :Role = user;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 120;
  table @0 :Text;
  union {
    create @1 :Table.Layout;
    append :group {
      tableId @2 :Table.Id;
      layoutVersion @3 :UInt64;
      overwrite @4 :Bool;
      addColumns @5 :List(Table.Column);
      # Their ids follow the layout's last, in order. One that the table has gains nested fields.
    }
    redefine :group {
      # An overwrite that also gives the table another layout.
      tableId @10 :Table.Id;
      layoutVersion @11 :UInt64;
      layout @12 :Table.Layout;
    }
  }
  replaceWhere @6 :Text;  # The table's matching rows go, and every new row must match.
  sortBy @7 :List(Text);  # Names. An append's must agree with the table.
  ifVersion @8 :Int64 = -1;  # Unless negative, the version that the table must be at; 0 for none.
  publishId @9 :Text;  # The one that the commit will have. If a user chose it, rows are digested.
  struct Reply {
    transaction @0 :Table.Id;
    table @1 :Table.Id;
  }
}

struct BeginAttempt {
  const sender :Role = user;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 120;
  transaction @0 :Table.Id;
  slice @1 :UInt32;
  task @2 :Bool;
  # One of many attempts that run at once. Others of its slice go on, where otherwise they are
  # discarded, and a table with no key gets one segregator, since each makes parts of its own.
  struct Reply {
    attempt @0 :Table.Id;
    segregators @1 :List(Catalog.Member);
    chunksAtOnce @2 :UInt32;  # Enough to keep all their cores busy.
  }
}

struct FinishAttempt {
  # Sent when every chunk has been answered. Answered when the attempt's parts are durable.
  const sender :Role = user;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 3600;
  transaction @0 :Table.Id;
  attempt @1 :Table.Id;
  records @2 :UInt64;  # The sum over the chunks' replies.
  struct Reply {}
}

struct Commit {
  const sender :Role = user;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 604800;  # Replacing rows may rewrite much of the table.
  transaction @0 :Table.Id;
  attempts @1 :List(Table.Id);  # Finished ones, each of another slice. The rest are discarded.
  publishId @2 :Text;
  inputDigest @3 :Text;
  basedOnTable @4 :Table.Id;  # If set, the rows were made from a read of that table, at this version.
  basedOnVersion @5 :UInt64;
  notation @6 :Table.Notation;  # What the input has shown.
  removals @7 :List(Table.Id);  # Attempts whose rows are taken out of the table before others come.
  struct Reply {
    outcome @0 :Outcome;
  }
}

struct Abort {
  const sender :Role = user;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 30;
  transaction @0 :Table.Id;
  attempt @1 :Table.Id;  # If given, only this attempt ends.
  struct Reply {}
}

# To a segregator.

struct Chunk {
  # Attachment: whole records. Answered once the part writers have taken the rows.
  const sender :Role = user;
  const lane :Lane = chunks;
  const deadlineSeconds :UInt32 = 600;
  attempt @0 :Table.Id;
  format @1 :Data;  # A ChunkFormat message.
  piece @2 :UInt32;  # Its place in its slice, from 1. With 0, chunks count as they reach each node.
  struct Reply {
    report @0 :Data;  # A ChunkReport message.
    records @1 :UInt64;
  }
}

struct Resegregate {
  # Sends a stored part's rows to an attempt's writers.
  const sender :Role = node;
  const lane :Lane = chunks;
  const deadlineSeconds :UInt32 = 3600;
  attempt @0 :Table.Id;
  version @1 :UInt64;
  part @2 :Table.Id;
  without @3 :Data;  # Its marked rows, as in a Mark. Absent if there are none.
  struct Reply {}
}

# To a rewriter.

struct MergeInput {
  # A fresh part or a segment that a compaction reads.
  id @0 :Table.Id;
  origins @1 :Table.Origins;  # Where they are equal, all its rows get that one.
}

struct RewriteParts {
  # Writes the rows of some parts again, and sends the new parts to their holders.
  const sender :Role = node;
  const lane :Lane = chunks;
  const deadlineSeconds :UInt32 = 3600;
  attempt @0 :Table.Id;
  version @1 :UInt64;
  parts @2 :List(Table.Id);
  union {
    deleteWhere @3 :Text;       # These two come only from 0.1.0, and are refused.
    mergeBy @4 :List(Int32);
    merge :group {
      # Makes one fresh part, or a few, of several.
      inputs @5 :List(MergeInput);
      sortBy @6 :List(Int32);
    }
    rowsAsOf @7 :UInt64;        # Makes fresh parts of the rows of one part that this version had.
    moveTo @8 :Table.Id;        # Copies one run's bytes for another holder.
    withoutSources @9 :List(Table.Id);  # Leaves their rows out of one part of a segment.
    withoutMarked @10 :Table.Id;        # The same for its marked rows, and for this holder.
    pastRows :group {
      # Makes a fresh part of the rows of these inputs' `parts` that were marked after a version.
      inputs @11 :List(MergeInput);
      after @12 :UInt64;
    }
  }
  struct Reply {
    untouched @0 :Bool;  # No row matched, so nothing was written.
    parts @1 :List(Table.Part);
    deletedRows @2 :UInt64;
    marks @3 :List(Table.Mark);  # For `pastRows`.
  }
}

struct FindRows {
  # Finds rows to mark, and changes nothing. Attachments are Arrow IPC record batches that say which
  # rows are meant; runtime/engine/read/row_finder.hpp gives their columns.
  const sender :Role = node;
  const lane :Lane = chunks;
  const deadlineSeconds :UInt32 = 3600;
  table @0 :Table.Id;
  layout @1 :Table.Layout;
  version @2 :UInt64;               # 0 if no committed part is named.
  parts @3 :List(Table.Id);         # That version's rows of these are searched,
  pending @4 :List(Table.Mark);     # less those that the transaction has marked already.
  written @5 :List(Table.Part);     # So are these, which are yet to be committed.
  union {
    where @6 :Text;
    attached @7 :UInt8;             # The rows in the attachment. The parts are sorted by this key.
    markedAfter @8 :UInt64;         # The reply has no marks, but those rows of `parts`.
    outdated :group {
      # The rows that equal one of `removals`, or lose to another with their primary key. Those of
      # segments are also attached to the reply, to be found in the other keys' runs.
      slices @9 :List(UInt32);      # Of each of `written`.
      removals @10 :List(Table.Part);
      buckets @11 :List(UInt16);    # Of the identifying key. The rest are other requests' work,
      share @12 :UInt32;            # and so are other rows than this one of so many shares.
      shares @13 :UInt32;
    }
  }

  struct Reply {
    marks @0 :List(Table.Mark);
  }
}

struct WriteRuns {
  # Sorts some buckets of one key for a new segment. The first key's runs come with their guards.
  const sender :Role = node;
  const lane :Lane = chunks;
  const deadlineSeconds :UInt32 = 86400;
  attempt @0 :Table.Id;
  version @1 :UInt64;
  segment @2 :Table.Segment;  # Without parts.
  inputs @3 :List(MergeInput);
  key @4 :UInt8;
  buckets @5 :List(UInt16);
  onlyGuards @6 :Bool;  # The one input is a segment whose runs stay as they are.
  struct Reply {
    parts @0 :List(Table.Part);
  }
}

# To a part writer.

struct OpenAttempt {
  # Sent to every node that takes part, so that all place parts by the same ring and live set.
  const sender :Role = node;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 60;
  table @0 :Table.Id;
  transaction @1 :Table.Id;
  attempt @2 :Table.Id;
  layout @3 :Table.Layout;
  ring @4 :Catalog.Ring;
  live @5 :List(Table.Id);
  replaceWhere @6 :Text;  # Every row that is sent must match it.
  user @7 :Text;          # Who may send rows, while an owner of `project`. Empty for no one.
  project @8 :Text;
  digestRows @9 :Bool;
  boxes @10 :Bool;  # Parts may span buckets. Not while a node of 0.1.0 takes part.
  numberRows @13 :Bool;  # Parts record the order in which their rows were sent.
  ringRevision @11 :UInt64;
  absent @12 :List(Table.Id);
  # These two stand for `ring` and `live`, which would make a commit's traffic grow with the square
  # of the nodes. Those go only to a node that has another ring, or is of 0.1.0.
  struct Reply {
    diskInTrouble @0 :Bool;  # It is nearly full, or has just refused a write.
    needsRing @1 :Bool;      # Nothing was opened.
  }
}

struct Rows {
  # Attachment: an Arrow IPC record batch. The reply is withheld while the writer is behind.
  const sender :Role = node;
  const lane :Lane = rows;
  const deadlineSeconds :UInt32 = 600;
  attempt @0 :Table.Id;
  runs @1 :List(Run);
  uncut @2 :Bool;  # So few that they go into one part, whatever their buckets.
  struct Run {
    cell @0 :UInt32;
    rows @1 :UInt32;
  }
  struct Reply {}
}

struct FlushAttempt {
  # No more rows will come. Answered when every copy of this writer's parts is written.
  const sender :Role = node;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 3600;
  attempt @0 :Table.Id;
  struct Reply {
    parts @0 :List(Table.Part);
    digestedRows @1 :UInt64;  # runtime/model/types/rows_digest.hpp
    digestSum @2 :UInt64;
  }
}

struct StoreCopy {
  # Attachment: the next bytes of a part. With `last`, the reply means that the file is synced.
  const sender :Role = node;
  const lane :Lane = files;
  const deadlineSeconds :UInt32 = 300;
  attempt @0 :Table.Id;
  part @1 :Table.Id;
  offset @2 :UInt64;
  last @3 :Bool;
  spares @4 :List(Table.Id);  # The holders whose copies are read only if another is lost.
  struct Reply {}
}

struct Copy {
  part @0 :Table.Id;
  bytes @1 :UInt64;
}

struct SealAttempt {
  # Syncs the directory entries of the attempt's copies, lists them, and forgets the attempt.
  const sender :Role = node;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 300;
  attempt @0 :Table.Id;
  struct Reply {
    copies @0 :List(Copy);
  }
}

struct DiscardAttempt {
  const sender :Role = node;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 5;
  attempt @0 :Table.Id;
  struct Reply {}
}

struct CloseTransaction {
  # Only a hint: the node checks with ZooKeeper before it deletes what was not committed.
  const sender :Role = node;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 5;
  transaction @0 :Table.Id;
  struct Reply {}
}

# To a metadata gossiper.

struct Metadata {
  # Envelopes, exactly as they are stored.
  manifests @0 :List(Data);
  commits @1 :List(Data);
}

struct StoreMetadata {
  # Answered when all of it is synced.
  const sender :Role = node;
  const lane :Lane = files;
  const deadlineSeconds :UInt32 = 60;
  table @0 :Table.Id;
  metadata @1 :Metadata;
  struct Reply {}
}

struct FetchMetadata {
  # What the node has on disk of these versions, up to a few megabytes.
  const sender :Role = node;
  const lane :Lane = files;
  const deadlineSeconds :UInt32 = 60;
  table @0 :Table.Id;
  first @1 :UInt64;
  last @2 :UInt64;
  firstTransaction @3 :Table.Id;  # Finds the manifest on a node that lacks its commit.
  struct Reply {
    metadata @0 :Metadata;
    checkpoint @1 :UInt64;  # The version of the node's newest checkpoint, or 0.
  }
}

struct FetchCheckpoint {
  # The reply's attachment is the next few megabytes of its envelope.
  const sender :Role = node;
  const lane :Lane = files;
  const deadlineSeconds :UInt32 = 60;
  table @0 :Table.Id;
  version @1 :UInt64;
  offset @2 :UInt64;
  struct Reply {
    size @0 :UInt64;
  }
}

struct News {
  # One message of a gossip round; runtime/net/wire/gossip.hpp explains it.
  summaries @0 :List(Range);
  facts @1 :List(Fact);
  listed @2 :List(Range);  # `facts` has all that the sender knows in these; it wants the rest.

  struct Range {
    start @0 :UInt64;
    bits @1 :UInt8;  # How many leading bits its positions share.
    digest @2 :UInt64;
  }
  struct Fact {
    topic @0 :Topic;
    subject @1 :Table.Id;
    version @2 :UInt64;
    value @3 :Data;
  }
  enum Topic {
    ring @0;       # The version is its revision.
    table @1;      # The version is the table's.
    inventory @2;  # A node's. The value is an Inventory message.
  }
}

struct Inventory {
  epoch @0 :UInt64;  # Of the ring that it was judged by.
  bytes @1 :UInt64;
  lackingParts @2 :UInt64;
}

struct Gossip {
  const sender :Role = node;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 5;
  news @0 :News;
  struct Reply {
    news @0 :News;
  }
}

struct FetchRing {
  const sender :Role = node;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 5;
  struct Reply {
    ring @0 :Catalog.Ring;
  }
}

struct Ping {
  # ZooKeeper lists a killed node until its session expires; this finds out at once.
  const sender :Role = node;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 5;
  asker @0 :Table.Id;
  struct Reply {
    lastEvent @0 :UInt64;  # The newest commit that the node has seen.
    cores @1 :UInt32;
    wallMs @2 :Int64;
    directoryRevision @3 :UInt64;
    inTouch @4 :Bool;  # With ZooKeeper; runtime/meta/catalog/witnesses.hpp explains these two.
    companions @5 :List(Table.Id);
    format @6 :UInt32;  # The newest format of metadata that it reads; 0 from 0.1.0.
    takesJobs @7 :Bool;
  }
}

# To a registrar.

struct StoreDirectory {
  # Answered when the node goes by it, and has synced it.
  const sender :Role = node;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 5;
  directory @0 :Access.Directory;  # The root.
  pages @1 :List(Page);            # The new ones, if they are few. ZooKeeper has the rest.
  struct Page {
    name @0 :Text;
    envelope @1 :Data;
  }
  struct Reply {}
}

struct ReadAudit {
  # The node's newest entries from before a time.
  const sender :Role = node;
  const lane :Lane = files;
  const deadlineSeconds :UInt32 = 60;
  projects @0 :List(Text);  # If there are any, only their entries.
  beforeMs @1 :Int64;
  limit @2 :UInt32;
  struct Reply {
    entries @0 :List(Access.AuditEntry);
  }
}

# To an ingester.

struct ReportIngests {
  # Of the ingests that the node runs, after a fresh look at their topics and tables.
  const sender :Role = node;
  const lane :Lane = files;
  const deadlineSeconds :UInt32 = 20;
  projects @0 :List(Text);
  struct Reply {
    reports @0 :List(Report);
  }
  struct Report {
    project @0 :Text;
    name @1 :Text;
    state @2 :State;
    fault @3 :Text;
    lag @4 :Int64;  # Negative if the brokers do not say.
    position @5 :Table.StreamPosition;
  }
  enum State {
    running @0;
    paused @1;
    standby @2;   # Its table is a replica, or is demoted.
    retrying @3;  # The cause may pass by itself.
    failed @4;
  }
}

# To a partition reader.

struct FetchRange {
  # The reply's attachment is the bytes as they are on disk. The reader verifies them.
  const sender :Role = node;
  const lane :Lane = files;
  const deadlineSeconds :UInt32 = 60;
  table @0 :Table.Id;
  transaction @1 :Table.Id;
  part @2 :Table.Id;
  offset @3 :UInt64;
  size @4 :UInt64;
  struct Reply {}
}

struct LookUp {
  # The reply's attachment is the matching rows as one Arrow IPC record batch, if there are any.
  # It fails with `busy` if there is too much to read or to send.
  const sender :Role = node;
  const lane :Lane = files;
  const deadlineSeconds :UInt32 = 2;
  table @0 :Table.Id;
  version @1 :UInt64;
  parts @2 :List(Text);  # As a plan names them.
  where @3 :Text;
  columns @4 :List(Int32);
  struct Reply {
    partsRead @0 :UInt64;
    blocksRead @1 :UInt64;
    bytesRead @2 :UInt64;
    bytesBetweenNodes @3 :UInt64;
  }
}

# To a repairer.

struct ListCopies {
  # The part files that are really on the node's disk, and not known to be damaged.
  const sender :Role = node;
  const lane :Lane = files;
  const deadlineSeconds :UInt32 = 60;
  table @0 :Table.Id;  # Zero for all tables.
  struct Reply {
    folder @0 :Text;   # The data folder's absolute path.
    copies @1 :List(Copy);
    fetchedBytes @2 :UInt64;  # By repair, since the node started.
  }
}

struct ConfirmCopies {
  # Which of these parts does the node hold, and mean to keep in this epoch? A reply also means
  # that it has the table's metadata up to this version.
  const sender :Role = node;
  const lane :Lane = rows;
  const deadlineSeconds :UInt32 = 600;
  epoch @0 :UInt64;
  table @1 :Table.Id;
  version @2 :UInt64;
  parts @3 :List(Table.Id);
  verify @4 :Bool;  # Checks every byte, and syncs. Only this is proof.
  struct Reply {
    parts @0 :List(Table.Id);
  }
}

struct OldestHeld {
  # The oldest version of a table that a read on this node holds, if it is before `expired`. The
  # node then grants no new hold on any before the one that it answers with.
  const sender :Role = node;
  const lane :Lane = control;
  const deadlineSeconds :UInt32 = 5;
  table @0 :Table.Id;
  expired @1 :UInt64;
  replacedAt @2 :UInt64;
  # If set, the question is about the files that this version replaced. The node learns of that
  # version first, and goes on granting holds, since new reads no longer use those files.
  struct Reply {
    version @0 :UInt64;
    planned @1 :List(UInt64);  # The versions before `expired` that clients keep plans of.
  }
}

struct Sweep {
  # Removes what this version's commit says has expired, as far as reads allow, and syncs.
  const sender :Role = node;
  const lane :Lane = chunks;
  const deadlineSeconds :UInt32 = 3600;
  table @0 :Table.Id;
  version @1 :UInt64;
  struct Reply {
    first @0 :UInt64;  # The node has nothing left of the versions before it.
  }
}

struct CheckCopies {
  const sender :Role = node;
  const lane :Lane = chunks;
  const deadlineSeconds :UInt32 = 604800;
  union {
    verify @0 :Void;  # Reads every copy and all metadata.
    repair @1 :Void;  # Does all that can be done now, with no grace for nodes that are down.
  }
  struct Reply {
    copies @0 :UInt64;
    bytes @1 :UInt64;
    faults @2 :List(Text);  # The first hundred.
  }
}
