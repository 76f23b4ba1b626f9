// What `check` has seen, on a test cluster or under envtest.
import type { SurveyReport } from '../../report/survey/wording.js';
import type { ValueOptions } from '../../report/values.js';
import type { ClusterFlags, OutputFlags } from '../arguments.js';
import type { RuleName } from '../../policy/spec.js';
import type { ListenerOptions } from './listener.js';

export interface CheckFlags extends ClusterFlags, OutputFlags, ListenerOptions, ValueOptions {
  readonly envtest?: boolean;
  readonly for?: number;
  readonly failOn?: readonly RuleName[];
  readonly ignoreWriter?: readonly string[];
  readonly baseline?: string;
  readonly updateBaseline?: boolean;
  readonly junit?: string;
  readonly policy?: readonly string[];
  readonly showPolicies?: boolean;
}

export interface Run {
  readonly report: SurveyReport;
  readonly commandFailure?: string;
  /** Why a quiet result can't be trusted. */
  readonly doubt?: string;
}

export const cutShort = (interrupted: AbortSignal): string | undefined =>
  interrupted.aborted ? `the check was cut short by ${String(interrupted.reason)}` : undefined;
