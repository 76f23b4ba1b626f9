// A remedy is sought once, on the writes of one object. It is sought again only if there was none and more writes have come.
import type { Sample } from '../incidents/sample.js';
import { UNSAMPLED, type Remedy } from './remedy.js';
import { FULL_SET, type SamplePool } from './sample-pool.js';
import type { Stepwise } from './stepwise.js';

/** A loop's first writes may not show all of it, so the last few of this many are kept. */
const SAMPLED_WRITES = 3 * FULL_SET;

export class SampledSearch {
  /** When its example was last written. */
  writtenAt = -Infinity;
  private remedy?: Remedy;
  private triedOn = 0;
  private wanted = SAMPLED_WRITES;

  /** `example` is the key of the object that it is sampled on. An earlier case on that object hands its samples on. */
  constructor(
    private readonly pool: SamplePool,
    readonly example: string,
    earlier?: SampledSearch,
  ) {
    for (const sample of earlier?.example === example ? pool.of(earlier) : []) pool.add(this, sample);
  }

  /** It has been offered a full set of writes, or needs none. */
  get isFull(): boolean {
    return this.wanted <= SAMPLED_WRITES - FULL_SET;
  }

  offer(sample: Sample): void {
    this.writtenAt = sample.at;
    if (this.wanted-- > 0) this.pool.add(this, sample);
  }

  *solve(search: (samples: readonly Sample[]) => Stepwise<Remedy>): Stepwise<Remedy> {
    const samples = this.pool.of(this);
    if (this.remedy && (this.remedy.proposal ?? samples.length <= this.triedOn)) return this.remedy;
    const remedy = yield* search(samples);
    // Its samples have made way for others'.
    if (remedy === UNSAMPLED) this.wanted = FULL_SET;
    else this.remedy = remedy;
    this.triedOn = samples.length;
    if (remedy.proposal ?? samples.length === FULL_SET) this.close();
    return remedy;
  }

  private close(): void {
    this.wanted = 0;
    this.pool.release(this);
  }
}
