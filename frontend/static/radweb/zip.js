// An uncompressed ZIP64 archive that refers to the chosen files, so that it takes no memory for their content.
const READ_BYTES = 2 ** 23;
const VERSION = 45;
const UTF8_FLAG = 1 << 11;
const FIRST_DATE = 0x21;
const IN_ZIP64 = 0xffffffff;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

export function crc32(bytes, earlier = 0) {
  let crc = ~earlier;
  for (let index = 0; index < bytes.length; index++) crc = CRC_TABLE[(crc ^ bytes[index]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}

const littleEndian = (width) => (value) => Array.from({ length: width }, (_, at) => Math.floor(value / 256 ** at) % 256);
const [u16, u32, u64] = [2, 4, 8].map(littleEndian);
const record = (...fields) => Uint8Array.from(fields.flat());

function headersOf(path, size, crc, offset) {
  const name = [...new TextEncoder().encode(path)];
  const shared = [
    [VERSION, UTF8_FLAG, 0, 0, FIRST_DATE].flatMap(u16), [crc, IN_ZIP64, IN_ZIP64].flatMap(u32), u16(name.length),
  ].flat();
  const sizes = [size, size].flatMap(u64);
  return {
    local: record(u32(0x04034b50), shared, u16(20), name, u16(1), u16(16), sizes),
    central: record(
      u32(0x02014b50), u16(VERSION), shared, u16(28), [0, 0, 0].flatMap(u16), u32(0), u32(IN_ZIP64), name,
      u16(1), u16(24), sizes, u64(offset),
    ),
  };
}

function endOf(count, start, length) {
  return record(
    u32(0x06064b50), u64(44), u16(VERSION), u16(VERSION), u32(0), u32(0), [count, count, length, start].flatMap(u64),
    u32(0x07064b50), u32(0), u64(start + length), u32(1),
    u32(0x06054b50), [0, 0, 0xffff, 0xffff].flatMap(u16), u32(IN_ZIP64), u32(IN_ZIP64), u16(0),
  );
}

/** The same files give the same archive. Its `lastModified` is a checksum of their names and content. */
export async function zipOf(files, bytesOf, onProgress) {
  const members = [];
  const directory = [];
  let offset = 0;
  let checksum = 0;
  for (const { file, path } of [...files].sort((a, b) => (a.path > b.path) - (a.path < b.path))) {
    let crc = 0;
    for (let start = 0; start < file.size; start += READ_BYTES) {
      crc = crc32(new Uint8Array(await bytesOf(file.slice(start, start + READ_BYTES))), crc);
    }
    const { local, central } = headersOf(path, file.size, crc, offset);
    members.push(local, file);
    directory.push(central);
    offset += local.length + file.size;
    checksum = crc32(central, checksum);
    onProgress(directory.length / files.length);
  }
  const length = directory.reduce((sum, entry) => sum + entry.length, 0);
  return new File([...members, ...directory, endOf(files.length, offset, length)], "files.zip", { lastModified: checksum });
}
