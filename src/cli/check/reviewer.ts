// A test suite makes writes of its own, and an operator is right to answer them. Neither is judged.
import { LRUCache } from 'lru-cache';
import { compileGlob, type Glob } from '../../diff/pattern.js';
import { exclusionOf } from '../../engine/exclusion.js';
import { untouched, type Outcome } from '../../engine/outcome.js';
import { Reviewer, type Policies } from '../../engine/reviewer.js';
import { MINUTE } from '../../history/memory.js';
import { keyOfName, objectNameOf, type Write } from '../../history/write.js';
import { isPerson } from '../../policy/people.js';
import type { Catalog } from '../../schema/catalog.js';
import { listAt, textAt } from '../../schema/json.js';
import type { KindSchema } from '../../schema/shape.js';
import { newHistory } from '../history.js';

/** An ignored write, and how often each writer has written each object since. */
interface Prompt {
  readonly at: number;
  readonly answers: Map<string, number>;
}

/** A reconcile may write the object, and its status before and after. A loop goes on for longer. */
const ANSWERS = { writes: 3, withinMs: MINUTE };

const MAX_OBJECTS = 50_000;
const HISTORY_MIB = 64;

const uidOf = ({ oldObject }: Write): string => textAt(oldObject.metadata, 'uid') ?? '';

const ownersOf = ({ oldObject }: Write): string[] =>
  listAt(oldObject.metadata, 'ownerReferences').flatMap((owner) => textAt(owner, 'uid') ?? []);

export class SuiteReviewer extends Reviewer {
  private readonly ignored: readonly Glob[];
  private readonly promptsByUid = new LRUCache<string, Prompt>({ max: MAX_OBJECTS });
  private readonly ownersOfDeleted = new LRUCache<string, string>({ max: MAX_OBJECTS });
  /** The patterns that have matched no user yet. */
  readonly unmatched: Set<string>;
  /** How many writes were an ignored user's, or answers to them. */
  leftOut = 0;

  constructor(
    catalog: Catalog,
    policies: Policies,
    private readonly patterns: readonly string[] = [],
  ) {
    super(catalog, policies, newHistory(HISTORY_MIB));
    this.ignored = patterns.map(compileGlob);
    this.unmatched = new Set(patterns);
  }

  override review(write: Write, now: number, schema?: KindSchema): Outcome {
    if (write.dryRun || exclusionOf(write)) return super.review(write, now, schema);
    const isLeftOut = this.isIgnored(write, now) || this.isAnswer(write, now);
    this.leftOut += Number(isLeftOut);
    return isLeftOut || this.endsFixture(write) ? untouched({ excluded: 'ignored' }) : super.review(write, now, schema);
  }

  /** A change to an object wakes its owner's controller, which may write the owner and all that it owns. */
  private isIgnored(write: Write, now: number): boolean {
    const matching = this.patterns.filter((_, index) => this.ignored[index]?.(write.user ?? ''));
    if (matching.length === 0) return false;
    for (const pattern of matching) this.unmatched.delete(pattern);
    const prompt = { at: now, answers: new Map<string, number>() };
    for (const uid of [uidOf(write), ...ownersOf(write)]) this.promptsByUid.set(uid, prompt);
    return true;
  }

  /** An answer passes its prompt on, for the controller of what this object owns. */
  private isAnswer(write: Write, now: number): boolean {
    const [prompt] = [uidOf(write), ...ownersOf(write)]
      .flatMap((uid) => this.promptsByUid.get(uid) ?? [])
      .sort((a, b) => b.at - a.at);
    if (!prompt || now - prompt.at > ANSWERS.withinMs) return false;
    const key = `${write.user} ${keyOfName(objectNameOf(write))}`;
    const count = (prompt.answers.get(key) ?? 0) + 1;
    prompt.answers.set(key, count);
    this.promptsByUid.set(uidOf(write), prompt);
    return count <= ANSWERS.writes;
  }

  /** Each spec may make and delete an object of the same name, and with it all that the object owns. */
  private endsFixture(write: Write): boolean {
    if (write.verb !== 'delete') return false;
    const [key, owners] = [keyOfName(objectNameOf(write)), ownersOf(write).join()];
    const earlier = this.ownersOfDeleted.get(key) ?? owners;
    this.ownersOfDeleted.set(key, owners);
    return owners === '' ? isPerson(write.user) : owners !== earlier;
  }
}
