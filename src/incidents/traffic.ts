// One writer's writes. It is small, so it is kept for many more writers than can be culprits.
import type { Writer } from '../history/writer.js';
import { Pace } from './pace.js';
import type { Sample } from './sample.js';

export interface Traffic {
  readonly writer: Writer;
  readonly requests: Pace;
  readonly repeats: Pace;
  /** The repeats that were stored, and their size in all. */
  readonly stored: Pace;
  storedBytes: number;
  /** Its repeats, of which older ones may count for less. */
  weight: number;
}

export const newTraffic = (writer: Writer): Traffic => ({
  writer,
  requests: new Pace(),
  repeats: new Pace(),
  stored: new Pace(),
  storedBytes: 0,
  weight: 0,
});

export function countRepeat(traffic: Traffic, { at, fate, write }: Sample): void {
  traffic.repeats.add(at);
  traffic.weight++;
  if (fate !== 'stored') return;
  traffic.stored.add(at);
  traffic.storedBytes += write.bytes ?? 0;
}

/** The size of so many of its stored repeats. */
export const bytesOf = (writes: number, { stored, storedBytes }: Traffic): number =>
  Math.round((writes * storedBytes) / Math.max(stored.total, 1));
