// A loop wakes controllers, which then write other objects over and over too. Those are its symptoms.
import { LRUCache } from 'lru-cache';
import { SECOND } from '../history/memory.js';
import type { Write } from '../history/write.js';
import { keyOfWriter, type Writer } from '../history/writer.js';
import { listAt, textAt } from '../schema/json.js';
import type { Loop } from './loop.js';

/** A loop explains the writes that come this soon after one of its own. */
const WAKES_FOR_MS = 15 * SECOND;

const MAX_ENTRIES = 10_000;

/** What a loop stores, from what most surely keeps itself going to what most likely follows something else. */
const DRIVES = ['content', 'status noise', 'recreation', 'status', 'nothing'] as const;

type Drive = (typeof DRIVES)[number];

function driveOf({ best: { rule, paths } }: Loop): Drive {
  if (rule === 'wasted' || rule === 'yields' || rule === 'rejected') return 'nothing';
  if (rule === 'recreate') return 'recreation';
  if (!paths[0]?.startsWith('/status')) return 'content';
  return rule === 'churn' || rule === 'redundant' ? 'status noise' : 'status';
}

export const driveRank = (loop: Loop): number => DRIVES.indexOf(driveOf(loop));

const uidOf = ({ oldObject }: Write): string => textAt(oldObject.metadata, 'uid') ?? '';

const ownersOf = ({ oldObject }: Write): string[] =>
  listAt(oldObject.metadata, 'ownerReferences').flatMap((owner) => textAt(owner, 'uid') ?? []);

const placeOf = (writer: Writer, namespace = ''): string => `by ${keyOfWriter(writer)} in ${namespace}`;

/** The latest loops, by their object, its owners, and their writers. */
export class Drivers {
  private readonly latest = new LRUCache<string, Loop>({ max: MAX_ENTRIES });

  note(loop: Loop, write: Write, writer: Writer): void {
    if (driveOf(loop) === 'nothing') return;
    const objects = uidOf(write) ? [`on ${uidOf(write)}`, ...ownersOf(write).map((uid) => `below ${uid}`)] : [];
    for (const key of [...objects, placeOf(writer, write.namespace), `by ${keyOfWriter(writer)}`]) {
      const other = this.live(key, loop.pace.lastAt);
      if (!other || driveRank(loop) <= driveRank(other)) this.latest.set(key, loop);
    }
  }

  /** The loop at the root of this write. `loop` is the one that the write is part of, if any. */
  of(write: Write, writer: Writer, loop: Loop | undefined, now: number): Loop | undefined {
    if (this.latest.size === 0) return undefined;
    const drive = loop ? driveOf(loop) : 'nothing';
    const ofContent = (key: string): Loop[] =>
      [this.live(key, now)].filter((other): other is Loop => other !== undefined && driveOf(other) === 'content');
    const followsItsWriter = drive === 'nothing' || drive === 'recreation';
    const places = write.namespace
      ? [placeOf(writer, write.namespace), placeOf(writer)]
      : [`by ${keyOfWriter(writer)}`];
    const [driver] = [
      // A child is made from its owner's content, and a status tells of its own spec and of its children.
      ...ownersOf(write).flatMap((uid) => ofContent(`on ${uid}`)),
      ...ofContent(`on ${uidOf(write)}`).filter(
        ({ paths }) => !loop || (drive !== 'content' && paths[0]?.startsWith('/spec')),
      ),
      ...[`below ${uidOf(write)}`, ...(followsItsWriter ? places : [])]
        .flatMap((key) => this.live(key, now) ?? [])
        .filter((other) => driveRank(other) < DRIVES.indexOf(drive)),
    ].map((other) => other.driver ?? other);
    return driver === loop ? undefined : driver;
  }

  private live(key: string, now: number): Loop | undefined {
    const loop = this.latest.peek(key);
    return loop && now - loop.writes.lastAt <= WAKES_FOR_MS ? loop : undefined;
  }
}
