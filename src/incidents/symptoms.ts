// A loop wakes controllers, which then write other objects over and over too. Those are its symptoms.
import { LRUCache } from 'lru-cache';
import { SECOND } from '../diff/time-units.js';
import type { Write } from '../history/write.js';
import { keyOfWriter, type Writer } from '../history/writer.js';
import { ruleNamed } from '../rules/list.js';
import { listAt, textAt } from '../schema/json.js';
import type { Loop } from './loop.js';

/** A loop explains the writes that come this soon after one of its own. */
const WAKES_FOR_MS = 15 * SECOND;

const MAX_ENTRIES = 10_000;

/** What a loop stores. The earlier in this list, the likelier it is a cause. The later, the likelier a symptom. */
const DRIVES = ['content', 'status noise', 'recreation', 'status', 'nothing'] as const;

type Drive = (typeof DRIVES)[number];

function driveOf({ best: { rule, paths } }: Loop): Drive {
  const traits = ruleNamed(rule);
  if (traits?.looksAt === 'creations and deletions') return 'recreation';
  if (traits?.looksAt !== 'updates') return 'nothing';
  if (!paths[0]?.startsWith('/status')) return 'content';
  return traits.isAboutNoise ? 'status noise' : 'status';
}

export const driveRank = (loop: Loop): number => DRIVES.indexOf(driveOf(loop));

const uidOf = ({ oldObject }: Write): string => textAt(oldObject.metadata, 'uid') ?? '';

const ownersOf = ({ oldObject }: Write): string[] =>
  listAt(oldObject.metadata, 'ownerReferences').flatMap((owner) => textAt(owner, 'uid') ?? []);

const placeOf = (writer: Writer, namespace = ''): string => `by ${keyOfWriter(writer)} in ${namespace}`;

/** Finds the loop that causes a write. It indexes the latest loops by their object, its owners, and their writers. */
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
    const cause = this.causeInContent(write, loop, now) ?? this.causeOfHigherRank(write, writer, loop, now);
    const root = cause?.driver ?? cause;
    return root === loop ? undefined : root;
  }

  /** A child is made from its owner's content, and a status tells of its own object's spec. */
  private causeInContent(write: Write, loop: Loop | undefined, now: number): Loop | undefined {
    const contentLoopOn = (uid: string): Loop | undefined => {
      const other = this.live(`on ${uid}`, now);
      return other && driveOf(other) === 'content' ? other : undefined;
    };
    const onOwner = ownersOf(write).map(contentLoopOn).find(Boolean);
    if (onOwner) return onOwner;
    if (loop && driveOf(loop) === 'content') return undefined;
    const onObject = contentLoopOn(uidOf(write));
    return !loop || onObject?.paths[0]?.startsWith('/spec') ? onObject : undefined;
  }

  /** A status tells of its object's children. Idle writes and creations follow any loop that wakes their writer. */
  private causeOfHigherRank(write: Write, writer: Writer, loop: Loop | undefined, now: number): Loop | undefined {
    const drive = loop ? driveOf(loop) : 'nothing';
    const keys = [`below ${uidOf(write)}`];
    if (drive === 'nothing' || drive === 'recreation') {
      if (write.namespace) keys.push(placeOf(writer, write.namespace), placeOf(writer));
      else keys.push(`by ${keyOfWriter(writer)}`);
    }
    return keys.map((key) => this.live(key, now)).find((other) => other && driveRank(other) < DRIVES.indexOf(drive));
  }

  private live(key: string, now: number): Loop | undefined {
    const loop = this.latest.peek(key);
    return loop && now - loop.writes.lastAt <= WAKES_FOR_MS ? loop : undefined;
  }
}
