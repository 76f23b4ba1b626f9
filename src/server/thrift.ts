// Node 24 keeps the pages that a collection has emptied, and then puts long bodies and their text beside them. A run of
// very long reviews would take a replica past its memory limit that way, unless V8 is told to prefer size to speed.
import { setFlagsFromString } from 'node:v8';

/** Twice the usual collection time is too much to pay for a review of two 1 MiB objects, which leaves little behind. */
const MAX_USUAL_BYTES = 4 * 2 ** 20;

/** What a review leaves behind is collected some time after its answer. */
const THRIFTY_MS = 30_000;

let ending: NodeJS.Timeout | undefined;

/** Call it before parsing a body of this length. */
export function makeRoomFor(bytes: number): void {
  if (bytes <= MAX_USUAL_BYTES) return;
  setFlagsFromString('--optimize-for-size');
  clearTimeout(ending);
  ending = setTimeout(setFlagsFromString, THRIFTY_MS, '--no-optimize-for-size').unref();
}
