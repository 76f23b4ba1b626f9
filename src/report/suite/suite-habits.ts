// In a suite, objects live for seconds, and none repeats itself for long. These habits count over all of a writer's objects.
import { leavesOf, type Change } from '../../diff/change.js';
import { clipped, isUnderStatus, patternOf } from '../../diff/path.js';
import type { Outcome } from '../../engine/outcome.js';
import { BoundedTable } from '../../storage/bounded-table.js';
import { keyOfName, keyOfObject, objectNameOf, type Write } from '../../history/write.js';
import { isPerson } from '../../policy/people.js';
import { churn } from '../../rules/churn.js';
import type { Cause } from '../../rules/rule.js';
import { wasted } from '../../rules/wasted.js';
import type { Owners } from './owners.js';
import { kindText, type Sign } from './sightings.js';

export interface SuiteHabit {
  readonly user: string;
  readonly kind: string;
  readonly rule: typeof wasted.name | typeof churn.name;
  /** With `*` for list items. Empty for updates that store nothing. */
  readonly path: string;
  writes: number;
  objects: number;
}

const MIN_WRITES = { idle: 20, stamped: 6 };

/** An object's first idle update is not counted, since a controller often sends one when it meets the object. */
const isProven = ({ rule, writes, objects }: SuiteHabit): boolean =>
  rule === wasted.name ? writes - objects >= MIN_WRITES.idle : writes >= MIN_WRITES.stamped;

const MAX = { habits: 1000, objects: 50_000 };

const STAMPED: Cause = {
  says: (path) => `the message at ${path} has the time of the write`,
  fix:
    'The message has the time of the write, so the status differs on every pass, and each write can wake the controller ' +
    'again. Leave the time out of the message: a condition has lastTransitionTime for it.',
};

/** A message is written shortly before it is sent, and its time may be cut to seconds. */
const STAMP_AGE_S = 5;

/** Every time zone is a whole number of these from UTC. */
const ZONE_STEP_S = 15 * 60;

function hasTimeOfWrite(text: string, now: number): boolean {
  const isRecent = (seconds: number): boolean => (now / 1000 - seconds + 1) % ZONE_STEP_S <= STAMP_AGE_S;
  const clocks = [...text.matchAll(/\d\d:(\d\d):(\d\d)/g)].map(([, m, s]) => 60 * Number(m) + Number(s));
  const unixTimes = [...text.matchAll(/\b\d{10}/g)].map(Number).filter((time) => time <= now / 1000 + 1);
  return [...clocks, ...unixTimes].some(isRecent);
}

/** Whether a status message changed only in a time, and that is the time of the write. A deadline is not. */
const isStampedMessage = ({ path, after, noise }: Change, now: number): boolean =>
  noise === true &&
  isUnderStatus(path) &&
  typeof after === 'string' &&
  /\p{L}{2}[:,]? /u.test(after.replace(/ [A-Z]{3,5}(?: m=.*)?$/, '')) &&
  hasTimeOfWrite(after, now);

/**
 * Whether a PUT stored nothing. Only an audit log tells a PUT from a patch. The server refuses a PUT from a stale copy, so
 * its writer had the current object, and could have skipped the call.
 */
const isIdleUpdate = (write: Write, { judged }: Outcome): boolean =>
  write.verb === 'update' &&
  write.source.settled &&
  !write.isPatch &&
  judged?.fate === 'idle' &&
  judged.repeat?.rule === wasted.name;

export class SuiteHabits {
  private readonly habits = new BoundedTable<SuiteHabit>(MAX.habits, ({ writes }) => writes);
  private readonly writesByObject = new BoundedTable<{ writes: number }>(MAX.objects, ({ writes }) => writes);
  private readonly firstUidByName = new BoundedTable<{ uid?: string; uses: number }>(MAX.objects, ({ uses }) => uses);

  constructor(private readonly owners: Owners) {}

  /** Counts the write. Gives a sign for each message with the time of the write, which no rule reports. */
  record(write: Write, outcome: Outcome, now: number): Sign[] {
    if (isIdleUpdate(write, outcome) && !this.mayBeSuitesOwn(write)) this.count(write, wasted.name, '');
    const stamps = outcome.changes.flatMap(leavesOf).filter((change) => isStampedMessage(change, now));
    const byPath = new Map(stamps.map((change) => [patternOf(clipped(change.path)), change]));
    for (const path of byPath.keys()) this.count(write, churn.name, path);
    return [...byPath].map(([path, change]) => ({ rule: churn.name, paths: [path], change, cause: STAMPED }));
  }

  proven(): SuiteHabit[] {
    return this.habits.heaviestFirst().filter(isProven);
  }

  /** What has no owner, and is made again under one name, is a fixture. Each spec may write it in the same way. */
  private mayBeSuitesOwn(write: Write): boolean {
    const hasOwner = this.owners.of(write).length > 0;
    if (hasOwner || write.subresource || !isPerson(write.user)) return false;
    const object = objectNameOf(write);
    const first = this.firstUidByName.entry(keyOfName(object), () => ({ uid: object.uid, uses: 0 }));
    first.uses++;
    return first.uid !== object.uid;
  }

  private count(write: Write, rule: SuiteHabit['rule'], path: string): void {
    const { user } = write;
    if (user === undefined) return;
    const kind = kindText(write.kind);
    const key = [user, kind, write.subresource, rule, path].join();
    const habit = this.habits.entry(key, () => ({ user, kind, rule, path, writes: 0, objects: 0 }));
    const onObject = this.writesByObject.entry(`${key} ${keyOfObject(objectNameOf(write))}`, () => ({ writes: 0 }));
    habit.writes++;
    onObject.writes++;
    if (onObject.writes === 1) habit.objects++;
  }
}
