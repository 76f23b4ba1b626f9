// Masks the keys and nonces in an object's JSON, so that copies which differ only in those compare as equal.
import { spend } from '../schema/step-budget.js';
import { maskIds } from './noise.js';
import { MASK } from './written-times.js';

/** A key, a certificate or a request for one, as PEM or in base64. No hash is this long. */
const KEY = /-----BEGIN [A-Z ]+-----[^-]+|[A-Za-z\d+/]{129,}={0,2}/g;

const NAMED_NONCE = /(?<=nonce":)(?:"[^"]*"|\d+)/gi;

/** Base64 that can't be mistaken for a file path, because it has padding or is very long. */
const BASE64 = /[A-Za-z\d+/]{64,}={0,2}|[A-Za-z\d+/]{22,}={1,2}/g;

/** A commit hash or an image digest. It is not masked, because a new one means new content. */
const DIGEST = /(sha256:[\da-f]{64}|\b[\da-f]{40}\b)/;

export const hasKey = (json: string): boolean => json.search(KEY) >= 0;

export function withoutNonces(json: string): string {
  spend(json.length >> 2);
  const parts = json.replace(KEY, MASK).replace(NAMED_NONCE, MASK).split(DIGEST);
  // A split on a group leaves each digest at an odd index.
  return parts.map((part, index) => (index % 2 ? part : maskIds(part.replace(BASE64, MASK)))).join('');
}
