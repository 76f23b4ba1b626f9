// What a log could not show, in sentences for the end of a report.
import { isStub } from '../../history/lifecycle/origin.js';
import { BoundedTable } from '../../storage/bounded-table.js';
import { counted } from '../../report/text.js';
import type { Catalog } from '../../schema/catalog.js';
import type { AuditLog } from './log.js';
import type { Replayed } from './replay.js';

const MAX_NAMES = 5;
const MAX_USERS = 2000;

class Tally {
  total = 0;
  private readonly byName = new Map<string, number>();

  add(name: string): void {
    this.total++;
    this.byName.set(name, (this.byName.get(name) ?? 0) + 1);
  }

  /** The commonest first. */
  get names(): string {
    return listed([...this.byName].sort(([, a], [, b]) => b - a).map(([name]) => name));
  }
}

const listed = (names: readonly string[]): string =>
  names.slice(0, MAX_NAMES).join(', ') + (names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '');

export class BlindSpots {
  private readonly opaque = new Tally();
  private readonly afterGaps = new Tally();
  private readonly mutators = new Tally();
  private readonly stubs = new Tally();
  private readonly unlogged = new Tally();
  private readonly schemaless = new Tally();
  /** Each user's writes whose change is unknown, and those of them that follow a write which the log lacks. */
  private readonly opaqueByUser = new BoundedTable<{ all: number; afterGaps: number }>(MAX_USERS, ({ all }) => all);

  count({ write, as, mutator, followsGap }: Replayed, catalog: Catalog): void {
    const { kind, source, object, oldObject, user = '', fieldManager = '' } = write;
    if (as === 'unlogged') this.unlogged.add(fieldManager);
    if (as === 'judged' && source.opaque) {
      (followsGap ? this.afterGaps : this.opaque).add(kind.kind);
      const ofUser = this.opaqueByUser.entry(user, () => ({ all: 0, afterGaps: 0 }));
      ofUser.all++;
      if (followsGap) ofUser.afterGaps++;
    }
    if (source.opaque && mutator) this.mutators.add(mutator);
    if (write.verb === 'create' && !write.refusal && isStub(write)) this.stubs.add(kind.kind);
    if (object !== oldObject && !catalog.ofKind(kind)) this.schemaless.add(kind.kind);
  }

  /** Whether most of the user's writes whose change is unknown follow a write which the log lacks. */
  followsUnlogged(user: string): boolean {
    const ofUser = this.opaqueByUser.get(user);
    return ofUser !== undefined && 2 * ofUser.afterGaps > ofUser.all;
  }

  notesOn({ counts: { failed, forgotten }, unnamed, passedOver }: AuditLog): string[] {
    const { opaque, afterGaps, mutators, stubs, unlogged, schemaless } = this;
    return [
      ...passedOver.notes,
      opaque.total > 0 &&
        `The log doesn't show what ${counted(opaque.total, 'write')} changed (${opaque.names}). They count by their ` +
          'rate alone, so real work can look like a loop, and has no path or policy. `deadband watch` or the ' +
          'RequestResponse level shows more.',
      afterGaps.total > 0 &&
        `After ${counted(afterGaps.total, 'write')} (${afterGaps.names}), the object was as last logged, but had a new ` +
          'resourceVersion. Such a write may undo one that the log lacks, and counts by its rate alone.',
      mutators.total > 0 &&
        `A mutating webhook changed ${counted(mutators.total, 'write')} whose content isn't logged (${mutators.names}). ` +
          'If those loop, it may be the cause.',
      stubs.total > 0 &&
        `The log doesn't show what ${counted(stubs.total, 'creation')} made (${stubs.names}), so copies under new names ` +
          'are not found. The webhook, `deadband watch` or the RequestResponse level finds them.',
      forgotten > 0 &&
        'The table of objects was full. It keeps the busiest, and a slow loop on another may have been missed. ' +
          '--since and --until narrow the look.',
      unlogged.total > 0 &&
        `The log lacks writes by ${unlogged.names}. Those that managedFields shows are counted, with no user name.`,
      schemaless.total > 0 &&
        `There is no schema for ${schemaless.names}, so some redundant writes look real. --crd gives one.`,
      unnamed.size > 0 &&
        `The log doesn't name the kind of ${listed([...unnamed])}. A policy needs the kind in place of that plural: ` +
          '--crd gives it.',
      failed > 0 &&
        `Left out: ${counted(failed, 'write')} that found the API server busy or failing, or an object deleted.`,
      "A log has only what its audit policy keeps. Writes to Leases, and kubelets' heartbeats, are only counted.",
    ].filter((note) => note !== false);
  }
}
