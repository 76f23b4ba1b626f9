// Which objects are not as a writer last wanted them, because its change was held.
import { isReal } from '../diff/change.js';
import { clipped, pointerOf } from '../diff/path.js';
import type { Finding } from '../engine/outcome.js';
import type { Writer } from '../history/writer.js';
import { RELEASED_AT } from '../policy/spec.js';
import { member, textAt } from '../schema/json.js';
import { overlap } from './loop.js';
import type { Sample } from './samples.js';

export interface Hold {
  readonly writer: Writer;
  /** Whose value stands. */
  readonly standing: Writer;
  readonly paths: readonly string[];
  /** The resourceVersion that the held write found. */
  readonly version: number;
  readonly at: number;
}

/** A change that was let through. With no path, it is a release. */
interface Pass {
  readonly path?: string;
  readonly version: number;
  readonly at: number;
}

const MAX_PASSES = 32;

const versionOf = ({ write }: Sample): number => Number(textAt(write.oldObject.metadata, 'resourceVersion')) || 0;

/** Nothing unless a change of meaning was held. To lose a time or an id leaves an object as it is wanted. */
export function holdIn(findings: readonly Finding[], sample: Sample): Hold | undefined {
  const { rule, writers, paths = [] } = findings.find(({ action }) => action === 'Hold') ?? {};
  const { writer, changes, at } = sample;
  if (!rule || !changes.some((change) => isReal(change) && !change.noise)) return undefined;
  return { writer, standing: writers?.[1] ?? writer, paths, version: versionOf(sample), at };
}

function passesIn(sample: Sample, hold: Hold | undefined): Pass[] {
  const { write, changes, fate, at } = sample;
  if (fate !== 'stored') return [];
  const [was, is] = [write.oldObject, write.object].map(({ metadata }) =>
    member(member(metadata, 'annotations'), RELEASED_AT),
  );
  const paths = changes
    .filter(isReal)
    .slice(0, MAX_PASSES)
    .map(({ path }) => pointerOf(clipped(path)));
  // Under `yields`, a part of a stored write is held.
  const stored =
    is !== undefined && is !== was ? [undefined] : paths.filter((path) => !overlap([path], hold?.paths ?? []));
  return stored.map((path) => ({ path, version: versionOf(sample), at }));
}

const ends = ({ path }: Pass, { paths }: Pick<Hold, 'paths'>): boolean => !path || overlap([path], paths);

/** The latest changes to the objects that loop, or are held. One replica may hold a write, and another pass the next. */
export class Passes {
  /** The objects that have a Held report, which may be older than this replica. */
  held: ReadonlySet<string | undefined> = new Set();
  private readonly byObject = new Map<string, Pass[]>();

  note(key: string, sample: Sample, hold: Hold | undefined): void {
    const passes = passesIn(sample, hold);
    const isOutdated = (old: Pass): boolean =>
      passes.some(({ path }) => path === old.path) || (hold !== undefined && ends(old, hold));
    const kept = this.byObject.get(key)?.filter((old) => !isOutdated(old)) ?? [];
    this.byObject.set(key, [...kept, ...passes].slice(-MAX_PASSES));
  }

  /** When the hold ended, if this replica has seen that. */
  endOf(key: string, hold: Pick<Hold, 'paths' | 'version'>): number | undefined {
    return this.byObject.get(key)?.find((pass) => pass.version >= hold.version && ends(pass, hold))?.at;
  }

  keepOnly(isKnown: (key: string) => boolean): void {
    for (const key of this.byObject.keys()) if (!isKnown(key) && !this.held.has(key)) this.byObject.delete(key);
  }
}
