// Reads a review within the limits. Under overload it keeps only the head, which is enough to allow the write.
import type { IncomingMessage } from 'node:http';
import { HEAD_BYTES } from '../sources/admission.js';
import type { LoadGauge } from './load.js';

/** A review holds two objects of up to 3 MiB, which JSON escapes and base64 can take past 7 MiB. */
const MAX_BODY_BYTES = 16 * 1024 * 1024;

/** What a buffer takes beside its bytes. It matters if a body comes a few bytes at a time. */
const BYTES_PER_CHUNK = 200;

class BodyTooLargeError extends Error {
  readonly statusCode = 413;

  constructor() {
    super(`the body is larger than ${MAX_BODY_BYTES} bytes`);
  }
}

export interface Body {
  readonly bytes: Buffer;
  /** All but the head was thrown away. */
  readonly shed: boolean;
}

export interface Received extends Omit<Body, 'bytes'> {
  readonly chunks: Buffer[];
  readonly length: number;
}

/** Room for a review of two 1 MiB objects. A new buffer of that size costs as much as parsing it. */
const joined = Buffer.allocUnsafeSlow(4 * 1024 * 1024);

/**
 * Joins the chunks, and empties their list, because Node keeps a request for as long as its connection. The bytes may be
 * in a shared buffer, and are valid only until the next call.
 */
export function bodyOf(received: Received, shed: boolean): Body {
  const chunks = received.chunks.splice(0);
  if (chunks.length === 1 && chunks[0]) return { bytes: chunks[0], shed };
  if (chunks.reduce((sum, { length }) => sum + length, 0) > joined.length)
    return { bytes: Buffer.concat(chunks), shed };
  const length = chunks.reduce((offset, chunk) => offset + chunk.copy(joined, offset), 0);
  return { bytes: joined.subarray(0, length), shed };
}

export function readBody(
  stream: IncomingMessage,
  load: LoadGauge,
  done: (error: Error | null, body?: Received) => void,
): void {
  const announced = Number(stream.headers['content-length'] ?? 0);
  if (announced > MAX_BODY_BYTES) {
    done(new BodyTooLargeError());
    return;
  }
  let chunks: Buffer[] = [];
  let received = 0;
  let shed = false;

  const upload = {
    shed(): void {
      shed = true;
      chunks = [Buffer.concat(chunks, Math.min(received, HEAD_BYTES))];
    },
  };
  const finish = (error: Error | null): void => {
    stream.off('data', onData).off('end', onEnd).off('error', finish);
    load.release(upload);
    done(error, error ? undefined : { chunks, shed, length: received });
  };
  const onEnd = (): void => {
    finish(null);
  };
  const onData = (chunk: Buffer): void => {
    if (!shed || received < HEAD_BYTES) chunks.push(chunk);
    received += chunk.length;
    if (received > MAX_BODY_BYTES) finish(new BodyTooLargeError());
    else if (!shed) load.reserve(upload, Math.max(announced, received + chunks.length * BYTES_PER_CHUNK));
  };
  stream.on('data', onData).on('end', onEnd).on('error', finish);
}
