// Joins files into a zip archive, which a node reads like a folder. Nothing is compressed, so the
// archive only refers to the files, and they are not held in memory.

const CRC_OF_BYTE = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});
const PIECE_BYTES = 4 * 2 ** 20;

/** @type {(file: File, signal: AbortSignal) => Promise<number>} */
async function checksum(file, signal) {
  let crc = -1;
  for (let start = 0; start < file.size; start += PIECE_BYTES) {
    signal.throwIfAborted();
    const bytes = new Uint8Array(await file.slice(start, start + PIECE_BYTES).arrayBuffer());
    for (let i = 0; i < bytes.length; i++) crc = CRC_OF_BYTE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  }
  return ~crc;
}

// Little-endian.
const u16 = (/** @type {number} */ n) => [n & 255, (n >>> 8) & 255];
const u32 = (/** @type {number} */ n) => [...u16(n), ...u16(n >>> 16)];
const join = (/** @type {number[][]} */ ...fields) => Uint8Array.from(fields.flat());

/**
 * The same files always give the same bytes, so a publish id recognises a repeat.
 * @type {(files: File[], signal: AbortSignal) => Promise<Blob>}
 */
export async function zip(files, signal) {
  const [version, utf8Names, stored, newYear1980] = [u16(20), u16(0x800), u16(0), u32(0x210000)];
  const [entries, directory] = /** @type {BlobPart[][]} */ ([[], []]);
  let offset = 0;
  for (const file of [...files].sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const name = [...new TextEncoder().encode(file.name)];
    const facts = [version, utf8Names, stored, newYear1980, u32(await checksum(file, signal))];
    facts.push(u32(file.size), u32(file.size), u16(name.length), u16(0));
    const header = join(u32(0x04034b50), ...facts, name);
    entries.push(header, file);
    directory.push(join(u32(0x02014b50), version, ...facts, Array(10).fill(0), u32(offset), name));
    offset += header.length + file.size;
  }
  const [count, size] = [u16(files.length), u32(new Blob(directory).size)];
  const end = join(u32(0x06054b50), u32(0), count, count, size, u32(offset), u16(0));
  return new Blob([...entries, ...directory, end]);
}
