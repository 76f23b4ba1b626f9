// The findings on one object that belong to one fight.
import { YIELDS, type Finding } from '../engine/outcome.js';
import { MINUTE, SECOND } from '../diff/time-units.js';
import type { ObjectName } from '../history/write.js';
import { distinctWriters, isSameWriter, keyOfWriter, type Writer } from '../history/writer.js';
import { managedFieldsIn, ownersOfPath } from '../patch/managed-fields.js';
import { isFlipRule, isIdleRule, RULE_NAMES, ruleNamed } from '../rules/list.js';
import { BETTER_STATE, type Cause } from '../rules/rule.js';
import { within } from '../schema/step-budget.js';
import { contestedFieldsOf, type ContestedField } from './contested-fields.js';
import { Enforcement } from './enforcement.js';
import { fixWithLikelyFields } from './likely-fields.js';
import { Pace } from './pace.js';
import type { Sample } from './sample.js';

const MAX_PATHS = 8;
const MAX_FOOTPRINT = 32;
const MAX_WRITERS = 8;
const MAX_LEARNING_STEPS = 100_000;
const LEARNING_WRITES = 8;
const MAX_FIELD_LENGTH = 512;

/** A writer that is named in this many first writes of a loop takes part in it. A later one must be named again and again. */
const OPENING_WRITES = 3;

export function union(known: readonly string[], more: readonly string[], limit = MAX_PATHS): readonly string[] {
  const hasNews = known.length < limit && more.some((item) => !known.includes(item));
  return hasNews ? [...new Set([...known, ...more])].slice(0, limit) : known;
}

export function withWriters(known: readonly Writer[], more: readonly Writer[]): readonly Writer[] {
  const hasNews = more.some((writer) => !known.some((other) => isSameWriter(other, writer)));
  return hasNews ? distinctWriters([...known, ...more]).slice(0, MAX_WRITERS) : known;
}

/** A condition's fields change together, so they count as one. */
const areaOf = (pointer: string): string => /^\/status(?:\/[^/]+)*?\/conditions\/\d+/.exec(pointer)?.[0] ?? pointer;

const isWithin = (inner: string, outer: string): boolean => inner === outer || inner.startsWith(`${outer}/`);

export const overlap = (some: readonly string[], others: readonly string[]): boolean =>
  some.some((a) => others.includes(a)) ||
  some.map(areaOf).some((a) => others.map(areaOf).some((b) => isWithin(a, b) || isWithin(b, a)));

/** What a rule has found in one loop. */
interface Count {
  findings: number;
  paths: readonly string[];
  latest: Finding;
}

/** A symptom may become hot a moment before the loop that drives it. */
const DRIVER_SHOWS_WITHIN_MS = 3 * SECOND;

const STILL_WRITTEN_MS = 5 * SECOND;

/** Past this gap between a fight's writes, no count with a default window reaches three. */
const SLOW_GAP_MS = 30 * SECOND;

/** Which findings explain a loop best. `yields` explains no fight, but says more than that writes store nothing. */
const RANKS: readonly Finding['rule'][] = [
  ...RULE_NAMES.filter((name) => !isIdleRule(name)),
  YIELDS,
  ...RULE_NAMES.filter(isIdleRule),
];

const byRank = (a: Finding['rule'], b: Finding['rule']): number => RANKS.indexOf(a) - RANKS.indexOf(b);

export class Loop {
  /** Its writes with a finding, and all of its writes. After a pause, a loop takes a while to be found again. */
  readonly pace = new Pace();
  readonly writes = new Pace();
  readonly enforcement = new Enforcement();
  /** The paths of its findings, and those that only ever move along with them. */
  footprint: readonly string[] = [];
  writers: readonly Writer[] = [];
  /** The managers that hold its paths. They are the best lead where a write leaves no trace of its own. */
  owners: readonly string[] = [];
  fields: readonly ContestedField[] = [];
  /** The writers that do more than put back what another takes away. */
  offenders: readonly string[] = [];
  /** Set if this loop is only a symptom of that one. */
  driver?: Loop;
  /** The rules that have fired, starting with the one that explains the loop best. */
  rules: readonly Finding['rule'][] = [];
  isHot = false;
  /** The time between its writes, as its latest findings give it. */
  gapMs = 0;
  /** The paths of its first finding, with `*` for list items. */
  readonly firstFields: readonly string[];
  /** When it last started again after it had ended. */
  resumedAt?: number;
  private guess?: { readonly cause: Cause; readonly fix: string };
  private readonly mentions = new Map<string, number>();
  private readonly counts = new Map<Finding['rule'], Count>();

  constructor(
    readonly first: Finding,
    readonly opener: string,
  ) {
    this.firstFields = [...new Set(first.paths.map((path) => path.replace(/\/\d+(?=\/|$)/g, '/*')))].sort();
  }

  get object(): ObjectName {
    return this.first.object;
  }

  /** The latest finding of the first rule. */
  get best(): Finding {
    return this.counts.get(this.rules[0] ?? this.first.rule)?.latest ?? this.first;
  }

  get likelyFix(): string {
    return this.guess?.cause === this.best.cause ? this.guess.fix : this.best.cause.fix;
  }

  get findings(): number {
    return this.counts.get(this.best.rule)?.findings ?? 0;
  }

  get paths(): readonly string[] {
    const explaining = this.rules.filter((rule, index) => index === 0 || !isIdleRule(rule));
    return union(
      [],
      explaining.flatMap((rule) => this.counts.get(rule)?.paths ?? []),
    );
  }

  get isSlow(): boolean {
    return this.gapMs > SLOW_GAP_MS;
  }

  /** One writer keeps setting a field back, too slowly for a hot loop. */
  get isSlowFlip(): boolean {
    return !this.isHot && isFlipRule(this.best.rule) && this.best.loop === 'endless';
  }

  /** It is no symptom, and has had the time to show that. */
  isReportable(now: number): boolean {
    const isAskedFor = this.first.loop === 'count' || this.first.action !== 'Warn';
    return !this.driver && (isAskedFor || now - this.pace.firstAt >= DRIVER_SHOWS_WITHIN_MS);
  }

  /** Nothing has been found for a while. A slow fight is quiet for most of its time. */
  hasEnded(now: number): boolean {
    // After a pause, a loop takes a while to be hot again.
    const isStillWritten = now - this.pace.lastAt < MINUTE && now - this.writes.lastAt < STILL_WRITTEN_MS;
    return !isStillWritten && this.pace.hasEnded(now) && now - this.writes.lastAt > 3 * this.gapMs;
  }

  /** Takes in all the findings of one write. */
  add(findings: readonly Finding[], footprint: readonly string[], now: number): void {
    if (this.pace.total > 0 && this.hasEnded(now)) this.resumedAt = now;
    this.pace.add(now);
    this.writes.add(now);
    this.isHot ||= findings.some(({ loop }) => loop === 'hot');
    this.gapMs = this.isHot ? 0 : (findings[0]?.gapMs ?? 0);
    this.enforcement.note(findings, now);
    this.footprint = union(this.footprint, footprint, MAX_FOOTPRINT);
    for (const finding of findings) this.count({ findings: 1, paths: finding.paths, latest: finding });
    const named = findings.flatMap(({ writers }) => writers);
    if (named.some((writer) => !this.writers.some((other) => isSameWriter(other, writer)))) {
      this.writers = withWriters(
        this.writers,
        distinctWriters(named).filter((writer) => this.takesPart(writer)),
      );
    }
  }

  /** Whether the loop counts against the writer of these findings. */
  blames(writer: Writer, findings: readonly Finding[]): boolean {
    const key = keyOfWriter(writer);
    const isDefence = findings.some(({ caution }) => caution?.code === BETTER_STATE.code);
    if (!isDefence && this.writers.some((other) => keyOfWriter(other) === key))
      this.offenders = union(this.offenders, [key]);
    return this.offenders.includes(key);
  }

  /** Takes the fix, the contested fields and their owners from the write's values. The first few writes are enough. */
  learnFrom(sample: Sample): void {
    if (this.pace.total > LEARNING_WRITES) return;
    const { write, suspected } = sample;
    const { rule, cause } = this.best;
    if (this.guess?.cause !== cause) this.guess = { cause, fix: fixWithLikelyFields(cause, sample) };
    const traits = ruleNamed(rule);
    const changes = traits?.looksAt === 'updates' ? (suspected[traits.name] ?? []).slice(0, MAX_PATHS) : [];
    within(MAX_LEARNING_STEPS, () => {
      const owners = managedFieldsIn(write.object);
      this.addFields(changes.flatMap(contestedFieldsOf));
      this.owners = union(
        this.owners,
        changes.flatMap(({ path }) => ownersOfPath(owners, path).map(({ manager }) => manager)),
      );
    });
  }

  absorb(other: Loop): void {
    this.footprint = union(this.footprint, other.footprint, MAX_FOOTPRINT);
    this.addFields(other.fields);
    this.offenders = union(this.offenders, other.offenders);
    this.writers = withWriters(this.writers, other.writers);
    for (const count of other.counts.values()) this.count(count);
  }

  private addFields(more: readonly ContestedField[]): void {
    const all = [...this.fields, ...more].map((field) => [field.jq ?? field.pointer ?? '', field] as const);
    this.fields = [...new Map(all.filter(([text]) => text.length <= MAX_FIELD_LENGTH)).values()].slice(0, MAX_PATHS);
  }

  /** One write to a contested field names its writer twice, counting the write that undoes it. So it takes three times. */
  private takesPart(writer: Writer): boolean {
    const key = keyOfWriter(writer);
    const times = (this.mentions.get(key) ?? 0) + 1;
    if (this.mentions.size >= 2 * MAX_WRITERS) this.mentions.clear();
    this.mentions.set(key, times);
    const isKnown = distinctWriters([...this.writers, writer]).length === this.writers.length;
    return isKnown || times > 2 || this.writers.length === 0 || this.pace.total <= OPENING_WRITES;
  }

  private count({ findings, paths, latest }: Count): void {
    const known = this.counts.get(latest.rule);
    // A finding with another leading path, such as a timestamp beside a flip, doesn't replace the first one.
    const staysBest = known && (known.paths[0] ?? latest.paths[0]) !== latest.paths[0];
    this.counts.set(latest.rule, {
      findings: (known?.findings ?? 0) + findings,
      paths: union(known?.paths ?? [], paths),
      latest: staysBest ? known.latest : latest,
    });
    if (!known) this.rules = [...this.counts.keys()].sort(byRank);
  }
}
