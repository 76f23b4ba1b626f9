// Where an author should look: one write for each way in which a writer repeats itself.
import { leavesOf, type Change } from '../../diff/change.js';
import { clipped, pointerOf } from '../../diff/path.js';
import type { Judged, Outcome } from '../../engine/outcome.js';
import { BoundedTable } from '../../storage/bounded-table.js';
import { objectNameOf, type Write } from '../../history/write.js';
import { listAt, textAt } from '../../schema/json.js';
import type { KindName, Shape } from '../../schema/shape.js';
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

/** A rule that one write counts for, with the fields and the fix. */
export interface Sign {
  readonly rule: string;
  /** JSON Pointers. */
  readonly paths: readonly string[];
  readonly change?: Change;
  readonly fix?: string;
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
  fix?: string;
  example: Example;
}

interface Entry {
  readonly sighting: Sighting;
  /**
   * How many repeats came before the example on its object. The write with the most is kept as the example,
   * since it is the least likely to be a test's own.
   */
  depth: number;
  auditId?: string;
  shape: Shape;
}

const MAX = { sightings: 2000, paths: 64, relatives: 256, text: 240 };

export const kindText = ({ group, kind }: Omit<KindName, 'version'>): string => (group ? `${kind}.${group}` : kind);

export const withoutIndices = (pointer: string): string => pointer.replace(/\/\d+(?=\/|$)/g, '/*');

export function repeatsIn({ findings, judged }: Outcome): Sign[] {
  const { repeat, vain = [], suspected = {} } = judged ?? {};
  const pointers = (fields: readonly Pick<Change, 'path'>[]) => fields.map(({ path }) => pointerOf(clipped(path)));
  const signs: Sign[] = findings.map(({ rule, paths, cause }) => {
    return { rule, paths, change: rule === 'yields' ? undefined : suspected[rule]?.[0], fix: cause.fix };
  });
  if (repeat?.rule) {
    const { rule, changes, cause } = repeat;
    signs.push({ rule, paths: pointers(changes), change: changes[0], fix: cause?.fix });
  }
  return vain.length > 0 ? [{ rule: 'wasted', paths: pointers(vain) }, ...signs] : signs;
}

function addSome(set: Set<string>, items: readonly string[], most: number): void {
  for (const item of items) if (set.size < most) set.add(item);
}

const relativesOf = ({ oldObject: { metadata } }: Write): string[] =>
  [metadata, ...listAt(metadata, 'ownerReferences')].flatMap((one) => textAt(one, 'uid') ?? []);

export class Sightings {
  private readonly entries = new BoundedTable<Entry>(MAX.sightings, ({ sighting }) => sighting.writes);

  constructor(private readonly values: ReportedValues) {}

  /** Of signs with one rule and path, the first is taken. */
  record(write: Write, { writer, schema, repeat }: Judged, signs: readonly Sign[], now: number): void {
    const kind = kindText(write.kind);
    const isApply = write.isApply === true;
    const fieldManager = write.fieldManager ?? writer.manager;
    const { verb, subresource, user, auditId } = write;
    const depth = repeat?.earlier ?? 0;
    const counted = new Set<string>();
    for (const { rule, paths, change, fix } of signs) {
      const patterns = paths.map(withoutIndices);
      const key = [user, fieldManager, kind, subresource, isApply, rule, patterns[0]].join();
      if (counted.has(key)) continue;
      counted.add(key);
      const exampleOf = (): Example => ({
        time: new Date(now).toISOString(),
        verb,
        subresource,
        user,
        fieldManager,
        object: objectTitle(objectNameOf(write)),
        change: change && this.shown(change, write, schema.shape),
      });
      const entry = this.entries.entry(key, () => ({
        sighting: { kind, rule, paths: new Set(), isApply, relatives: new Set(), writes: 0, fix, example: exampleOf() },
        depth,
        auditId,
        shape: schema.shape,
      }));
      const { sighting } = entry;
      if (repeat?.earlier !== 0) sighting.writes++;
      addSome(sighting.paths, patterns, MAX.paths);
      addSome(sighting.relatives, relativesOf(write), MAX.relatives);
      if (depth <= entry.depth) continue;
      entry.depth = depth;
      entry.auditId = auditId;
      sighting.fix = fix;
      sighting.example = exampleOf();
    }
  }

  get auditIds(): Set<string> {
    return new Set(this.entries.heaviestFirst().flatMap(({ auditId }) => auditId ?? []));
  }

  /** Adds what a log has to the examples with that id. */
  describe(auditId: string, detailsWith: (mask: Mask) => Partial<Example>): void {
    for (const { sighting, shape } of this.entries.heaviestFirst().filter((entry) => entry.auditId === auditId))
      sighting.example = { ...sighting.example, ...detailsWith(this.values.maskFor(shape)) };
  }

  /** The commonest first. */
  all(): Sighting[] {
    return this.entries.heaviestFirst().map(({ sighting }) => sighting);
  }

  private shown(change: Change, { kind }: Write, shape: Shape): Example['change'] {
    if (leavesOf(change).every(({ before, after }) => before === undefined && after === undefined)) return undefined;
    return { path: pointerOf(clipped(change.path)), ...this.values.sidesOf(change, kind, shape, MAX.text) };
  }
}
