import type { Finding } from '../engine/outcome.js';
import { MINUTE } from '../diff/time-units.js';
import { keyOfName } from '../history/write.js';
import type { Action } from '../policy/settings.js';

/** An action is reported for this long after its last stop, because some writes pass even while it is in force. */
const STANDS_FOR_MS = 2 * MINUTE;

/** What is being done about a loop or an incident. */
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
    // A policy may cover only some of an incident's objects.
    const isSwitchedOff = ({ rule, object, wanted, skip }: Finding): boolean =>
      rule === stop?.finding.rule &&
      (skip?.code === 'report-only' || (wanted === 'Warn' && keyOfName(object) === keyOfName(stop.finding.object)));
    if (finding) this.stop = { finding, at: now };
    else if (stop && (findings.some(isSwitchedOff) || now - stop.at > STANDS_FOR_MS)) this.stop = undefined;
  }
}
