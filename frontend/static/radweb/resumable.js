// Large uploads go piece by piece. The server keeps the offset, so a reload loses nothing.
import { pause, sizeOf } from "./helpers.js";
import { send } from "./requests.js";
import { crc32, zipOf } from "./zip.js";

const PARTS = "/api/v1/parts/";
const MIB = 2 ** 20;
const LARGE_BYTES = 16 * MIB;
const SMALLEST_PIECE = MIB / 16;
const LARGEST_PIECE = 8 * MIB;
const QUICK_PIECE_MS = 5000;
const LONGEST_PAUSE_MS = 15_000;

export const isLarge = (files) => sizeOf(files) > LARGE_BYTES;

async function bytesOf(blob) {
  try {
    return await blob.arrayBuffer();
  } catch {
    throw { detail: "A file has changed or gone since it was chosen. Choose the files again." };
  }
}

async function fingerprint(file) {
  const ends = await bytesOf(new Blob([file.slice(0, MIB), file.slice(-MIB)]));
  return `${file.lastModified}-${crc32(new Uint8Array(ends))}`;
}

async function persist(attempt, onFailure) {
  for (let waitMs = 500; ; waitMs = Math.min(2 * waitMs, LONGEST_PAUSE_MS)) {
    try {
      return await attempt();
    } catch (refusal) {
      if (!refusal.passing) throw refusal;
      onFailure();
      await pause(waitMs);
    }
  }
}

/** Loose files become one archive, as they would on the server, so that a folder resumes like a single file. */
async function bundled(files, show) {
  const loose = files.filter(({ path }) => !/\.zip$/i.test(path));
  if (loose.length < 2) return files;
  const file = await zipOf(loose, bytesOf, (share) => show(share, "Preparing the files…"));
  return [...files.filter(({ path }) => /\.zip$/i.test(path)), { file, path: file.name }];
}

/** Sends each {file, path} as a part, and resolves to what `submit` makes of their ids. */
export async function sendResumably(chosen, submit, show) {
  const files = await bundled(chosen, show);
  const total = sizeOf(files);
  const ids = [];
  let finished = 0;
  let stored = 0;
  let pieceBytes = MIB;
  const showSent = (sent) => show(sent / total, `${(sent / 1e6).toFixed(0)} of ${(total / 1e6).toFixed(0)} MB sent`);
  const onFailure = () => {
    pieceBytes = Math.max(pieceBytes / 2, SMALLEST_PIECE);
    show(stored / total, "No answer from the server. Trying again; what has arrived is kept.");
  };
  for (const { file, path } of files) {
    const description = { name: path, size: file.size, key: await fingerprint(file) };
    let part = await persist(() => send("POST", PARTS, description), onFailure);
    while (part.offset < file.size) {
      const { id, offset } = part;
      stored = finished + offset;
      const started = performance.now();
      part = await persist(async () => {
        const piece = file.slice(offset, offset + pieceBytes);
        // A file that can no longer be read would otherwise look like a dead link.
        await bytesOf(piece.slice(0, 1));
        return send("PUT", `${PARTS}${id}/?offset=${offset}`, piece, (share) => showSent(stored + share * piece.size));
      }, onFailure);
      if (performance.now() - started < QUICK_PIECE_MS) pieceBytes = Math.min(2 * pieceBytes, LARGEST_PIECE);
    }
    finished += file.size;
    ids.push(part.id);
  }
  stored = total;
  showSent(total);
  return persist(() => submit(ids), onFailure);
}
