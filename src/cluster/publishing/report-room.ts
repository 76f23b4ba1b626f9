import type { LoopReport } from '../../report/loop-report.js';
import { isIdle, LABELS } from '../../report/report-resource.js';

/** So that one tenant can't crowd out the others. */
const NAMESPACE_SHARE = 1 / 5;

/** The most reports for one writer. `live` ones are of running loops, and `alike` ones share a kind and a path. */
const EXAMPLES = { liveAlike: 6, alike: 20, live: 20 };

/** How many more LoopReports there may be: in all, in each namespace and for each writer. */
export class Room {
  private readonly taken = new Map<string, number>();

  constructor(
    private readonly max: number,
    private readonly now: number,
  ) {}

  fits(report: LoopReport): boolean {
    return this.count('') < this.max && this.hasShareLeft(report.metadata.namespace);
  }

  hasShareLeft(namespace = ''): boolean {
    return this.count(`in ${namespace}`) < this.max * NAMESPACE_SHARE;
  }

  /** A loop that has ended gets a report only if its writer has none for that kind and path. */
  wantsExample(report: LoopReport): boolean {
    const { liveAlike, alike, live } = sortsOf(report);
    if (report.ratePerMinute === 0) return this.count(alike) === 0;
    return (
      this.count(liveAlike) < EXAMPLES.liveAlike &&
      this.count(alike) < EXAMPLES.alike &&
      this.count(live) < EXAMPLES.live
    );
  }

  occupy(report: LoopReport): void {
    const { liveAlike, alike, live } = sortsOf(report);
    const sorts = isIdle(report, this.now) ? [] : [alike, ...(report.ratePerMinute === 0 ? [] : [liveAlike, live])];
    for (const key of ['', `in ${report.metadata.namespace ?? ''}`, ...sorts]) this.taken.set(key, this.count(key) + 1);
  }

  private count(key: string): number {
    return this.taken.get(key) ?? 0;
  }
}

function sortsOf({ metadata, object, paths }: LoopReport): Record<keyof typeof EXAMPLES, string> {
  const writer = metadata.labels?.[LABELS.writer] ?? metadata.name;
  const alike = `by ${writer} on ${object?.kind ?? ''} at ${paths?.[0] ?? ''}`;
  return { liveAlike: `live ${alike}`, alike, live: `live by ${writer}` };
}
