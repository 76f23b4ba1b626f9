// Patches that ask for a change and store nothing. At any pace, they show that their sender's comparison is wrong.
import { clipped, patternOf } from '../diff/path.js';
import { FUTILITIES } from '../diff/vain.js';
import type { Judged } from '../engine/outcome.js';
import { BoundedTable } from '../storage/bounded-table.js';
import { keyOfObject, objectNameOf, type ObjectName, type Write } from '../history/write.js';
import { keyOfWriter, type Writer } from '../history/writer.js';
import { fixForVain } from '../rules/wasted.js';

/** One writer's patches with the same fields, to objects of one kind. */
export interface VainPatch {
  readonly writer: Writer;
  /** The object that has had the most of them. */
  object: ObjectName;
  readonly fields: readonly { readonly path: string; readonly why: string; readonly because: string }[];
  readonly likelyFix: string;
  patches: number;
  mostOnOneObject: number;
}

/** One or two may come from a cache that is behind. */
const PATCHES_TO_TELL = 3;

const MAX = { byFields: 500, objects: 10_000, fields: 32 };

export class VainPatches {
  private readonly byFields = new BoundedTable<VainPatch>(MAX.byFields, ({ patches }) => patches);
  private readonly byObject = new BoundedTable<number>(MAX.objects, Number);

  record(write: Write, { vain = [], writer }: Judged): void {
    if (vain.length === 0) return;
    const object = objectNameOf(write);
    const byPath = new Map(vain.map(({ path, why }) => [patternOf(clipped(path)), why]));
    const fields = [...byPath]
      .slice(0, MAX.fields)
      .map(([path, why]) => ({ path, why, because: FUTILITIES[why].because }));
    const key = [keyOfWriter(writer), object.group, object.kind, fields.map(({ path }) => path).sort()].join();
    const likelyFix = fixForVain(vain);
    const patch = this.byFields.entry(key, () => ({
      writer,
      object,
      fields,
      likelyFix,
      patches: 0,
      mostOnOneObject: 0,
    }));
    const count = (this.byObject.get(key + keyOfObject(object)) ?? 0) + 1;
    this.byObject.set(key + keyOfObject(object), count);
    patch.patches++;
    if (count > patch.mostOnOneObject) Object.assign(patch, { object, mostOnOneObject: count });
  }

  /** Those that one object has had often enough, the commonest first. */
  proven(): VainPatch[] {
    return this.byFields.heaviestFirst().filter(({ mostOnOneObject }) => mostOnOneObject >= PATCHES_TO_TELL);
  }
}
