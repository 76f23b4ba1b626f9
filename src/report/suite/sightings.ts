// Where an author should look: one write for each way in which a writer repeats itself.
import { leavesOf, type Change } from '../../diff/change.js';
import { clipped, pointerOf } from '../../diff/path.js';
import { YIELDS, type Outcome } from '../../engine/outcome.js';
import { BoundedTable } from '../../storage/bounded-table.js';
import { objectNameOf, type Write } from '../../history/write.js';
import { fixWithLikelyFields } from '../../incidents/likely-fields.js';
import type { Sample } from '../../incidents/sample.js';
import type { Cause } from '../../rules/rule.js';
import { wasted } from '../../rules/wasted.js';
import { listAt, textAt } from '../../schema/json.js';
import type { KindName } from '../../schema/shape.js';
import type { Mask } from '../contested.js';
import { objectTitle } from '../text.js';
import type { ReportedValues } from '../values.js';

/** One write, as `-o json` gives it. A webhook sees neither its request nor whether an update was a patch. */
export interface Example {
  readonly time: string;
  readonly verb: string;
  readonly subresource?: string;
  readonly user?: string;
  readonly fieldManager?: string;
  readonly object: string;
  readonly change?: { readonly path: string; readonly before: string; readonly after: string };
  /** Its method and URI. */
  readonly request?: string;
  readonly body?: string;
  /** The folder in which its API server was started. */
  readonly startedIn?: string;
  readonly test?: string;
}

/** A rule that one write counts for, with the fields and the cause. */
export interface Sign {
  readonly rule: string;
  /** JSON Pointers. */
  readonly paths: readonly string[];
  readonly change?: Change;
  readonly cause?: Cause;
}

/** The writes that have one user, field manager, kind, subresource, rule and first path. */
export interface Sighting {
  readonly kind: string;
  readonly rule: string;
  /** With `*` for list items. */
  readonly paths: Set<string>;
  readonly isApply: boolean;
  /** The uids of some of their objects, and of the owners of those. */
  readonly relatives: Set<string>;
  /** A writer's first repeat on an object is not counted, since healthy writers have one too. */
  writes: number;
  readonly fix?: string;
  readonly example: Example;
}

interface Entry {
  readonly counts: Omit<Sighting, 'fix' | 'example'>;
  /** The example: the write with the most repeats before it on its object, which is the least likely to be a test's own. */
  sample: Sample;
  sign: Sign;
  /** What the log adds to the example. */
  details?: Partial<Example>;
}

const MAX = { sightings: 2000, paths: 64, relatives: 256, text: 240 };

export const kindText = ({ group, kind }: Omit<KindName, 'version'>): string => (group ? `${kind}.${group}` : kind);

export const withoutIndices = (pointer: string): string => pointer.replace(/\/\d+(?=\/|$)/g, '/*');

export function repeatsIn({ findings, judged }: Outcome): Sign[] {
  const { repeat, vain = [], suspected = {} } = judged ?? {};
  const pointers = (fields: readonly Pick<Change, 'path'>[]) => fields.map(({ path }) => pointerOf(clipped(path)));
  const signs: Sign[] = findings.map(({ rule, paths, cause }) => {
    return { rule, paths, change: rule === YIELDS ? undefined : suspected[rule]?.[0], cause };
  });
  if (repeat?.rule) {
    const { rule, changes, cause } = repeat;
    signs.push({ rule, paths: pointers(changes), change: changes[0], cause });
  }
  return vain.length > 0 ? [{ rule: wasted.name, paths: pointers(vain) }, ...signs] : signs;
}

function addSome(set: Set<string>, items: readonly string[], most: number): void {
  for (const item of items) if (set.size < most) set.add(item);
}

const relativesOf = ({ oldObject: { metadata } }: Write): string[] =>
  [metadata, ...listAt(metadata, 'ownerReferences')].flatMap((one) => textAt(one, 'uid') ?? []);

const repeatsBefore = ({ repeat }: Sample): number => repeat?.earlier ?? 0;

const fieldManagerOf = ({ write, writer }: Sample): string | undefined => write.fieldManager ?? writer.manager;

export class Sightings {
  private readonly entries = new BoundedTable<Entry>(MAX.sightings, ({ counts }) => counts.writes);

  constructor(private readonly values: ReportedValues) {}

  /** Of signs with one rule and path, the first is taken. */
  record(sample: Sample, signs: readonly Sign[]): void {
    const { write, repeat } = sample;
    const kind = kindText(write.kind);
    const isApply = write.isApply === true;
    const counted = new Set<string>();
    for (const sign of signs) {
      const { rule } = sign;
      const patterns = sign.paths.map(withoutIndices);
      const key = [write.user, fieldManagerOf(sample), kind, write.subresource, isApply, rule, patterns[0]].join();
      if (counted.has(key)) continue;
      counted.add(key);
      const entry = this.entries.entry(key, () => ({
        counts: { kind, rule, paths: new Set(), isApply, relatives: new Set(), writes: 0 },
        sample,
        sign,
      }));
      if (repeat?.earlier !== 0) entry.counts.writes++;
      addSome(entry.counts.paths, patterns, MAX.paths);
      addSome(entry.counts.relatives, relativesOf(write), MAX.relatives);
      if (repeatsBefore(sample) <= repeatsBefore(entry.sample)) continue;
      entry.sample = sample;
      entry.sign = sign;
      entry.details = undefined;
    }
  }

  get auditIds(): Set<string> {
    return new Set(this.entries.heaviestFirst().flatMap(({ sample }) => sample.write.auditId ?? []));
  }

  /** Adds what a log has to the examples with that id. */
  describe(auditId: string, detailsWith: (mask: Mask) => Partial<Example>): void {
    for (const entry of this.entries.heaviestFirst()) {
      const { write, schema } = entry.sample;
      if (write.auditId === auditId) entry.details = detailsWith(this.values.maskFor(schema.shape));
    }
  }

  /** The commonest first. */
  all(): Sighting[] {
    return this.entries.heaviestFirst().map(({ counts, sample, sign, details }) => ({
      ...counts,
      fix: sign.cause && fixWithLikelyFields(sign.cause, sample),
      example: { ...this.exampleOf(sample, sign), ...details },
    }));
  }

  private exampleOf(sample: Sample, { change }: Sign): Example {
    const { write, at } = sample;
    return {
      time: new Date(at).toISOString(),
      verb: write.verb,
      subresource: write.subresource,
      user: write.user,
      fieldManager: fieldManagerOf(sample),
      object: objectTitle(objectNameOf(write)),
      change: change && this.shown(change, sample),
    };
  }

  private shown(change: Change, { write, schema }: Sample): Example['change'] {
    if (leavesOf(change).every(({ before, after }) => before === undefined && after === undefined)) return undefined;
    return {
      path: pointerOf(clipped(change.path)),
      ...this.values.sidesOf(change, write.kind, schema.shape, MAX.text),
    };
  }
}
