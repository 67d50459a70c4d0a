@0xecff952086fa1278;
# What a publisher and a segregator tell each other about a chunk of input.

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("hh::schema");

struct ChunkFormat {}
struct ChunkReport {}
