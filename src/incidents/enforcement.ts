import type { Finding } from '../engine/outcome.js';
import { MINUTE } from '../history/memory.js';
import type { Action } from '../policy/settings.js';

/** One side of a fight may be stopped while the other passes, and a write passes in each cooldown. */
const STANDS_FOR_MS = 2 * MINUTE;

/** What is being done about a loop or a culprit. */
export class Enforcement {
  private stop: { readonly finding: Finding; readonly at: number } | undefined;

  get action(): Action {
    return this.stop?.finding.action ?? 'Warn';
  }

  get policy(): string | undefined {
    return this.stop?.finding.policy;
  }

  get lapsesAt(): number | undefined {
    return this.stop?.finding.lapsesAt;
  }

  /** What a deleted policy did is no longer being done. */
  keepOnly(isInForce: (policy: string) => boolean): void {
    if (this.policy !== undefined && !isInForce(this.policy)) this.stop = undefined;
  }

  /** To be told of the findings of each write. */
  note(findings: readonly Finding[], now: number): void {
    const finding = findings.find(({ action }) => action !== 'Warn');
    const { stop } = this;
    const isSwitchedOff = ({ rule, wanted, skip }: Finding): boolean =>
      rule === stop?.finding.rule && (wanted === 'Warn' || skip?.code === 'report-only');
    if (finding) this.stop = { finding, at: now };
    else if (stop && (findings.some(isSwitchedOff) || now - stop.at > STANDS_FOR_MS)) this.stop = undefined;
  }
}
