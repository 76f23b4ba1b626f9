// What `check` gathers beside its survey, over all of a suite's API servers.
import type { Outcome } from '../../engine/outcome.js';
import type { Write } from '../../history/write.js';
import type { ReportedValues } from '../values.js';
import { Owners } from './owners.js';
import { repeatsIn, Sightings, type Sighting } from './sightings.js';
import { SuiteHabits, type SuiteHabit } from './suite-habits.js';

export interface Observed {
  readonly sightings: readonly Sighting[];
  readonly habits: readonly SuiteHabit[];
}

export class Observations {
  readonly sightings: Sightings;
  readonly owners = new Owners();
  private readonly habits = new SuiteHabits(this.owners);

  constructor(values: ReportedValues) {
    this.sightings = new Sightings(values);
  }

  record(write: Write, outcome: Outcome, now: number): void {
    const { judged, changes } = outcome;
    if (!judged) return;
    const signs = [...this.habits.record(write, outcome, now), ...repeatsIn(outcome)];
    this.sightings.record({ ...judged, write, changes, at: now }, signs);
  }

  result(): Observed {
    return { sightings: this.sightings.all(), habits: this.habits.proven() };
  }
}
