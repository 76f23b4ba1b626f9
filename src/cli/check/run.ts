// What `check` has seen, on a test cluster or under envtest.
import type { Observed } from '../../report/suite/observations.js';
import type { SurveyReport } from '../../report/survey/wording.js';
import type { ValueOptions } from '../../report/values.js';
import type { ClusterFlags, OutputFlags } from '../arguments.js';
import type { ListenerOptions } from './listener.js';

export interface CheckFlags extends ClusterFlags, OutputFlags, ListenerOptions, ValueOptions {
  readonly envtest?: boolean;
  readonly keepLogs?: string;
  readonly for?: number;
  readonly failOn?: readonly string[];
  readonly ignoreWriter?: readonly string[];
  readonly baseline?: string;
  readonly updateBaseline?: boolean;
  readonly junit?: string;
  readonly policy?: readonly string[];
  readonly showPolicies?: boolean;
}

export interface Run {
  readonly report: SurveyReport;
  readonly observed: Observed;
  readonly commandFailure?: string;
  /** Why the evidence is not whole. With any of these, the run can't pass. */
  readonly doubts: readonly string[];
}

export const cutShort = (interrupted: AbortSignal): string | undefined =>
  interrupted.aborted ? `the check was cut short by ${String(interrupted.reason)}` : undefined;

/** With `-o json`, the command's output goes to standard error, so that standard output is JSON alone. */
export const commandOutput = ({ output }: OutputFlags) => (output === 'json' ? process.stderr : process.stdout);
