import { MAX_DEPTH, TooDeepError, type JsonObject } from '../schema/json.js';
import { fieldShape, OPAQUE, type KindSchema, type Shape } from '../schema/shape.js';
import { spend } from '../schema/step-budget.js';
import type { EquivalenceName } from './equivalences.js';
import type { Item, Path, Step } from './path.js';
import type { PatternTree } from './pattern-tree.js';
import { covers } from './pattern.js';

/** An equivalence that a policy adds. */
export interface Declaration {
  readonly paths: PatternTree;
  readonly as: EquivalenceName;
}

/** What the diff needs in order to decide whether a change has a meaning. */
export interface Meaning {
  readonly schema: KindSchema;
  readonly equivalences: readonly Declaration[];
  /** A bare number is a time only if it is near this. */
  readonly now: number;
}

/** A position in the object that is being compared, with its schema and its parents. */
export class Place {
  readonly depth: number;
  /** The top-level field that this place is in. */
  readonly section?: Step;

  private constructor(
    private readonly shared: { readonly meaning: Meaning; readonly stored: JsonObject },
    readonly shape: Shape,
    readonly parent?: Place,
    readonly step?: Step,
  ) {
    this.section = parent?.section ?? step;
    this.depth = parent ? parent.depth + 1 : 0;
    if (this.depth > MAX_DEPTH) throw new TooDeepError();
  }

  static root(meaning: Meaning, stored: JsonObject): Place {
    return new Place({ meaning, stored }, meaning.schema.shape);
  }

  get meaning(): Meaning {
    return this.shared.meaning;
  }

  /** The whole of the old object. */
  get stored(): JsonObject {
    return this.shared.stored;
  }

  field(name: string): Place {
    return new Place(this.shared, fieldShape(this.shape, name), this, name);
  }

  item(item: Item): Place {
    return new Place(this.shared, (this.shape.type === 'list' && this.shape.of) || OPAQUE, this, item);
  }

  /** Built on demand, since most places hold no change. */
  get path(): Path {
    spend(this.depth);
    const path: Step[] = [];
    this.appendSteps(path);
    return path;
  }

  /** Whether it is in a custom kind's own fields, where only its controller knows what has a meaning. */
  get isInCustomSpec(): boolean {
    return this.meaning.schema.custom && this.section !== 'metadata' && this.section !== 'status';
  }

  /** Whether a policy declares this equivalence here. */
  isDeclared(name: EquivalenceName, matches = covers): boolean {
    spend(this.meaning.equivalences.length >> 2);
    return this.meaning.equivalences.some(({ as, paths }) => as === name && paths.some(this.path, matches));
  }

  private appendSteps(path: Step[]): void {
    if (!this.parent || this.step === undefined) return;
    this.parent.appendSteps(path);
    path.push(this.step);
  }
}
