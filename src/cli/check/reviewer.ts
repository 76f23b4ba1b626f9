// A test suite makes writes of its own, and an operator is right to answer them. Neither is judged.
import { LRUCache } from 'lru-cache';
import { compileGlob } from '../../diff/pattern.js';
import { exclusionOf } from '../../engine/exclusion.js';
import { untouched, type Outcome } from '../../engine/outcome.js';
import { Reviewer, type Policies } from '../../engine/reviewer.js';
import { MINUTE } from '../../diff/time-units.js';
import { isStale } from '../../history/lifecycle/refusals.js';
import { keyOfName, objectNameOf, type Write } from '../../history/write.js';
import { isPerson } from '../../policy/people.js';
import type { PolicyResource } from '../../policy/spec.js';
import type { Observations } from '../../report/suite/observations.js';
import { uidOf } from '../../report/suite/owners.js';
import { counted } from '../../report/text.js';
import type { Catalog } from '../../schema/catalog.js';
import { identical, objectAt, withMember } from '../../schema/json.js';
import type { KindSchema } from '../../schema/shape.js';
import { newHistory } from '../history.js';

export const REPORT_ONLY: PolicyResource = {
  kind: 'ClusterLoopPolicy',
  metadata: { name: '' },
  spec: { reportOnly: true },
};

/** A write by an ignored user. `answers` counts the writes since then, by user and object. */
interface IgnoredWrite {
  readonly at: number;
  readonly answers: Map<string, number>;
}

/** A reconcile may write the object, and its status before and after. A loop goes on for longer. */
const ANSWERS = { writes: 3, withinMs: MINUTE };

const MAX_OBJECTS = 50_000;
const HISTORY_MIB = 64;

/** A change to an object with no owner, which is how a suite gives an operator work. */
const isInput = (write: Write, owners: readonly string[]): boolean =>
  !write.subresource &&
  !write.refusal &&
  owners.length === 0 &&
  (write.verb !== 'update' || !identical(write.object, write.oldObject));

/** The `recreate` rule takes an object that a person makes with no owner for a fresh start. */
function withoutOwners(creation: Write): Write {
  const metadata = withMember(objectAt(creation.object, 'metadata'), 'ownerReferences', undefined);
  const object = { ...creation.object, metadata };
  return { ...creation, object, oldObject: object };
}

/** If this share of all writes is left out, the operator probably writes as an ignored user. */
const NEARLY_ALL = 0.9;

const ALL_IGNORED =
  '--ignore-writer left out every user that wrote. Give the operator a user of its own, with testEnv.AddUser';

/** The patterns of `--ignore-writer`, and what they have left out. */
export class IgnoredWriters {
  leftOut = 0;
  /** A user that no pattern matches has written. */
  sawOtherUser = false;
  private readonly globs;
  private readonly unmatched: Set<string>;

  constructor(patterns: readonly string[] = []) {
    this.globs = patterns.map((pattern) => ({ pattern, matches: compileGlob(pattern) }));
    this.unmatched = new Set(patterns);
  }

  has(user = ''): boolean {
    const matching = this.globs.filter(({ matches }) => matches(user));
    for (const { pattern } of matching) this.unmatched.delete(pattern);
    return matching.length > 0;
  }

  /** Set if nothing was left to judge. */
  get doubt(): string | undefined {
    return this.leftOut > 0 && !this.sawOtherUser ? ALL_IGNORED : undefined;
  }

  notesOn(writes: number): string[] {
    const { leftOut, unmatched } = this;
    const nearlyAll =
      leftOut >= NEARLY_ALL * writes ? ' That is nearly all: does the operator write as that user too?' : '';
    return [
      leftOut > 0
        ? `--ignore-writer left out ${leftOut} of ${counted(writes, 'write')}, with the answers.${nearlyAll}`
        : [],
      [...unmatched].map((pattern) => `--ignore-writer ${pattern} matched no user.`),
    ].flat();
  }
}

export class SuiteReviewer extends Reviewer {
  private readonly ignoredWritesByUid = new LRUCache<string, IgnoredWrite>({ max: MAX_OBJECTS });
  /** How often each object has been applied again since the last input. */
  private readonly reapplied = new LRUCache<string, { input: number; count: number }>({ max: MAX_OBJECTS });
  private inputs = 0;

  constructor(
    catalog: Catalog,
    policies: Policies,
    private readonly ignored: IgnoredWriters,
    private readonly observations: Observations,
  ) {
    super(catalog, policies, newHistory(HISTORY_MIB));
  }

  override review(write: Write, now: number, schema?: KindSchema): Outcome {
    this.observations.owners.record(write);
    if (write.dryRun || exclusionOf(write)) return super.review(write, now, schema);
    const changesObject = write.verb !== 'create' && !write.refusal && !isStale(write);
    this.inputs += Number(isInput(write, this.ownersOf(write)));
    const isIgnored = this.ignored.has(write.user);
    this.ignored.sawOtherUser ||= !isIgnored;
    if (isIgnored && changesObject) this.expectAnswers(write, now);
    if (!isIgnored && !(changesObject && this.isAnswer(write, now))) return this.judge(write, now, schema);
    this.ignored.leftOut += Number(!write.refusal);
    return untouched({ excluded: 'ignored' });
  }

  /** Skips the first few idle applies after each input: a run of specs makes a healthy operator apply without a pause. */
  private judge(write: Write, now: number, schema?: KindSchema): Outcome {
    if (write.isApply && write.verb === 'update' && identical(write.object, write.oldObject)) {
      const known = this.reapplied.get(uidOf(write));
      const input = this.inputs;
      const count = known?.input === input ? known.count + 1 : 1;
      this.reapplied.set(uidOf(write), { input, count });
      if (count <= ANSWERS.writes) return untouched({ excluded: 'ignored' });
    }
    const isFixture = write.verb === 'create' && isPerson(write.user) && this.ownersOf(write).length === 0;
    const outcome = super.review(isFixture ? withoutOwners(write) : write, now, schema);
    this.observations.record(write, outcome, now);
    return outcome;
  }

  private ownersOf(write: Write): string[] {
    return this.observations.owners.of(write);
  }

  /** A change to an object wakes its owner's controller, which may write the owner and all that it owns. */
  private expectAnswers(write: Write, now: number): void {
    const ignoredWrite = { at: now, answers: new Map<string, number>() };
    for (const uid of [uidOf(write), ...this.ownersOf(write)]) this.ignoredWritesByUid.set(uid, ignoredWrite);
  }

  /** Whether this is one of the first few writes after a related ignored write. Its object then counts as related too. */
  private isAnswer(write: Write, now: number): boolean {
    const related = [uidOf(write), ...this.ownersOf(write)].flatMap((uid) => this.ignoredWritesByUid.get(uid) ?? []);
    const latest = related.sort((a, b) => b.at - a.at)[0];
    if (!latest || now - latest.at > ANSWERS.withinMs) return false;
    const key = `${write.user} ${keyOfName(objectNameOf(write))}`;
    const count = (latest.answers.get(key) ?? 0) + 1;
    latest.answers.set(key, count);
    this.ignoredWritesByUid.set(uidOf(write), latest);
    return count <= ANSWERS.writes;
  }
}
