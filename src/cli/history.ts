import { randomBytes } from 'node:crypto';
import { History } from '../history/history.js';

/** A history with this memory limit, and a random salt for its fingerprints. */
export const newHistory = (mebibytes: number): History =>
  new History(mebibytes * 2 ** 20, randomBytes(16).toString('hex'));
