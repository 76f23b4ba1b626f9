// A loop's recent writes, kept in memory only until a remedy has been tried on them.
import { LRUCache } from 'lru-cache';
import { leavesOf } from '../diff/change.js';
import type { Write } from '../history/write.js';
import type { Sample } from '../incidents/sample.js';
import { isObject, keysIn, type Json, type Value } from '../schema/json.js';
import { spend, within } from '../schema/step-budget.js';
import { slimmed } from './slim.js';

export const FULL_SET = 8;

/** A parsed value takes at least this, however short its text. */
const BYTES_PER_VALUE = 24;
const BYTES_PER_CHANGE = 200;

/** An object that takes longer than this to weigh is too large to keep. */
const MAX_WEIGHING_STEPS = 100_000;
const MAX_SLIMMING_STEPS = 1_000_000;

function bytesIn(root: Json): number {
  const pending: Value[] = [root];
  let bytes = 0;
  while (pending.length > 0) {
    const value = pending.pop();
    bytes += BYTES_PER_VALUE + (typeof value === 'string' ? value.length : 0);
    if (isObject(value)) for (const key of keysIn(value)) pending.push(value[key]);
    if (!Array.isArray(value)) continue;
    spend(value.length);
    for (const item of value) pending.push(item);
  }
  return bytes;
}

const weights = new WeakMap<Write, number>();

function weightOf({ write, changes }: Sample): number {
  const weight =
    weights.get(write) ??
    (within(MAX_WEIGHING_STEPS, () => bytesIn(write.object) + bytesIn(write.oldObject)) ?? Infinity) +
      BYTES_PER_CHANGE * changes.flatMap(leavesOf).length;
  weights.set(write, weight);
  return weight;
}

/** A write may be a sample of its loop and of its incident. */
const slims = new WeakMap<Write, Write>();

function slimOf(write: Write): Write {
  const slim = slims.get(write) ?? within(MAX_SLIMMING_STEPS, () => slimmed(write)) ?? write;
  slims.set(write, slim);
  return slim;
}

const bytesOf = (samples: readonly Sample[]): number => samples.reduce((sum, sample) => sum + weightOf(sample), 1);

export class SamplePool {
  private readonly byOwner: LRUCache<object, readonly Sample[]>;

  constructor(private readonly maxBytes: number) {
    this.byOwner = new LRUCache({ maxSize: maxBytes, sizeCalculation: bytesOf });
  }

  of(owner: object): readonly Sample[] {
    return this.byOwner.peek(owner) ?? [];
  }

  /** Of large writes it keeps fewer, so that one loop can't take all the room. */
  add(owner: object, whole: Sample): void {
    const sample = { ...whole, write: slimOf(whole.write) };
    if (weightOf(sample) >= this.maxBytes) return;
    const samples = [...this.of(owner), sample].slice(-FULL_SET);
    while (samples.length > 2 && bytesOf(samples) > this.maxBytes / 8) samples.shift();
    this.byOwner.set(owner, samples);
  }

  release(owner: object): void {
    this.byOwner.delete(owner);
  }
}
