# The system's libraries, from the packages in scripts/apt-packages.txt. All that are missing are
# named at once, before anything is compiled.
missing = []
foreach name : ['capnp', 'CLI11', 'expat', 'fmt', 'libarchive', 'libcrypto', 'libisal', 'libssl',
                'libtcmalloc_minimal', 'libutf8proc', 'libxxhash', 'nlohmann_json', 'spdlog', 'sqlite3']
  missing += dependency(name, required: false).found() ? [] : name
endforeach
foreach header : ['boost/config.hpp', 'caf/config.hpp', 'fast_float/fast_float.h',
                  'librdkafka/rdkafka.h', 'roaring/roaring.h', 'simdjson.h',
                  'valijson/schema.hpp', 'zookeeper/zookeeper.h']
  missing += cxx.has_header(header) ? [] : header
endforeach
# What a ZooKeeper server needs if it has no TLS and no web pages.
zookeeper_jars = []
foreach name : ['metrics-core', 'slf4j-api', 'slf4j-simple', 'snappy-java', 'zookeeper',
                'zookeeper-jute']
  zookeeper_jars += '/usr/share/java/@0@.jar'.format(name)
  missing += fs.exists(zookeeper_jars[-1]) ? [] : zookeeper_jars[-1]
endforeach
capnp_tool = find_program('capnp', required: false)
missing += capnp_tool.found() ? [] : 'the capnp program'
if missing.length() > 0
  error('Missing: @0@. On Debian 12, run: sudo apt-get install @1@'.format(
    ', '.join(missing), ' '.join(fs.read('../../scripts/apt-packages.txt').split())))
endif

threads = dependency('threads')
capnp = dependency('capnp', include_type: 'system')
cli11 = dependency('CLI11', include_type: 'system')
crypto = dependency('libcrypto')
expat = dependency('expat')
fmt = dependency('fmt')
isal = dependency('libisal')
json = dependency('nlohmann_json', include_type: 'system')
libarchive = dependency('libarchive')
spdlog = dependency('spdlog')
sqlite = dependency('sqlite3')
ssl = dependency('libssl')
# A sanitizer brings its own allocator.
tcmalloc = get_option('b_sanitize') == 'none' ? dependency('libtcmalloc_minimal') : []
utf8proc = dependency('libutf8proc')
xxhash = dependency('libxxhash')
# These have no pkg-config file.
caf = [cxx.find_library('caf_core'), cxx.find_library('caf_io')]
roaring = cxx.find_library('roaring')
simdjson = cxx.find_library('simdjson')
zookeeper = cxx.find_library('zookeeper_mt')
