// A log's bytes as text, piece by piece.
import { pipeline } from 'node:stream';
import { constants, createGunzip } from 'node:zlib';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';

/** Enough to tell one format from another. */
export const HEAD_LENGTH = 4096;

const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);

/** The start of a stream, and the whole of it. A pipe may deliver even its first bytes one by one. */
export async function peek<Piece extends { length: number }>(
  pieces: AsyncIterable<Piece>,
): Promise<[head: Piece[], all: AsyncIterable<Piece>]> {
  const iterator = pieces[Symbol.asyncIterator]();
  const head: Piece[] = [];
  for (let length = 0; length < HEAD_LENGTH;) {
    const next = await iterator.next();
    if (next.done) break;
    head.push(next.value);
    length += next.value.length;
  }
  async function* all(): AsyncIterable<Piece> {
    yield* head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return [head, all()];
}

/** Firehose may gzip what CloudWatch has gzipped, and a person may do so again. */
const MAX_GZIP_LAYERS = 4;

async function inflated(bytes: AsyncIterable<Buffer>, layers = MAX_GZIP_LAYERS): Promise<AsyncIterable<Buffer>> {
  const [head, all] = await peek(bytes);
  if (layers === 0 || !Buffer.concat(head, GZIP_MAGIC.length).equals(GZIP_MAGIC)) return all;
  // With this flush, an archive that is cut off gives what it has.
  const gunzip = createGunzip({ finishFlush: constants.Z_SYNC_FLUSH, chunkSize: 2 ** 16 });
  return inflated(
    pipeline(all, gunzip, () => undefined),
    layers - 1,
  );
}

/** UTF-8, or what a byte-order mark says. It ends early where the bytes can't be read, and tells `onError` why. */
export async function* textOf(bytes: AsyncIterable<Buffer>, onError: (error: unknown) => void): AsyncIterable<string> {
  try {
    const [head, all] = await peek(await inflated(bytes));
    const decoder = new TextDecoder(getBOMEncoding(Buffer.concat(head)) ?? 'utf-8');
    for await (const piece of all) yield decoder.decode(piece, { stream: true });
    yield decoder.decode();
  } catch (error) {
    onError(error);
  }
}
