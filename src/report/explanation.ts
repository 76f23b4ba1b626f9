// What `explain` says of one write.
import type { Change } from '../diff/change.js';
import { EQUIVALENCES } from '../diff/equivalences.js';
import { pointerOf } from '../diff/path.js';
import type { Doubt, Exclusion, Outcome } from '../engine/outcome.js';
import { objectNameOf, type ObjectName, type Write } from '../history/write.js';
import type { Patch } from '../patch/json-patch.js';
import type { Action } from '../policy/settings.js';
import type { Value } from '../schema/json.js';
import type { Shape } from '../schema/shape.js';
import { refusalOf, warningOf } from './messages.js';
import type { Palette } from './palette.js';
import { objectTitle, printable } from './text.js';
import { disclosed, sidesOf } from './values.js';
import { whyReal } from './why-real.js';

interface ExplainedChange {
  readonly path: string;
  readonly meaning: 'real' | 'redundant';
  readonly doubtful?: true;
  readonly noise?: true;
  readonly reason: string;
  readonly before: Value;
  readonly after: Value;
}

export interface Explanation {
  readonly object: ObjectName;
  readonly changes: readonly ExplainedChange[];
  readonly verdict: Action;
  readonly summary: string;
  readonly messages: readonly string[];
  readonly patch?: Patch;
  /** What would end a loop of such writes. */
  readonly policy?: string;
}

const WHY_UNJUDGED: Partial<Record<Exclusion | Doubt, string>> = {
  ignored: 'the object is annotated deadband.dev/ignore',
  'own-object': 'deadband.dev objects are left alone',
  refused: 'the resourceVersion is stale, so the API server answers 409',
  'no-schema': 'there is no schema for this kind (pass its CRD with --crd)',
  'too-costly': 'it would take too much work, for an object of its size',
  'too-deep': 'the object is nested too deeply',
};

const DOUBT = ', unless it has a meaning for its operator (a policy can name the path in equivalences)';

const ONLY_DEFAULTS = `nothing is stored, since the server fills in its defaults. ${EQUIVALENCES.default.fix}`;

function summaryOf({ verdict, findings: [finding], changes, excluded, doubt }: Outcome): string {
  const why = excluded ?? doubt;
  if (why) return `allowed untouched, since ${WHY_UNJUDGED[why] ?? why}`;
  if (verdict.type === 'refuse') return 'the write is refused';
  if (verdict.type === 'patch') return finding?.partial ? 'the redundant parts are patched out' : 'nothing is stored';
  return changes.length === 0 ? 'nothing changes' : 'the write is stored as sent';
}

/** `defaults` are differences between the manifests that are gone once the server has filled in its defaults. */
export function explanationOf(write: Write, outcome: Outcome, shape: Shape, defaults: readonly Change[]): Explanation {
  const isOnlyDefaults = outcome.changes.length === 0 && defaults.length > 0 && !outcome.excluded && !outcome.doubt;
  const { verdict, findings } = outcome;
  return {
    object: objectNameOf(write),
    changes: [...outcome.changes, ...defaults].map((change) => ({
      path: pointerOf(change.path),
      meaning: change.redundancy ? 'redundant' : 'real',
      doubtful: change.doubtful,
      noise: change.noise,
      reason: change.redundancy
        ? EQUIVALENCES[change.redundancy].because + (change.doubtful ? DOUBT : '')
        : whyReal(change, shape),
      before: disclosed(change.before, write.kind),
      after: disclosed(change.after, write.kind),
    })),
    verdict: findings[0]?.action ?? 'Allow',
    summary: isOnlyDefaults ? ONLY_DEFAULTS : summaryOf(outcome),
    messages: findings.map((finding) =>
      verdict.type === 'refuse' && finding === verdict.finding ? refusalOf(finding) : warningOf(finding),
    ),
    patch: verdict.type === 'patch' ? verdict.patch : undefined,
  };
}

export function explanationText(
  { object, changes, verdict, summary, messages, policy }: Explanation,
  paint: Palette,
): string {
  const changeLines = changes.flatMap((change) => {
    const { before, after } = sidesOf(change, object, 100);
    const meaning = (change.meaning === 'real' ? paint.green : paint.yellow)(
      (change.doubtful ? 'doubtful' : change.meaning).padEnd(9),
    );
    return [
      `  ${meaning}  ${printable(change.path)}: ${change.reason}`,
      paint.dim(`             - ${before}`),
      paint.dim(`             + ${after}`),
    ];
  });
  return [
    paint.bold(printable(objectTitle(object))),
    ...changeLines,
    `Verdict: ${paint.bold(verdict)}: ${summary}`,
    ...messages.map((message) => `  ${message}`),
    ...(policy ? ['If such writes loop, this policy ends that:'] : []),
    ...(policy?.trimEnd().split('\n') ?? []).map((line) => `  ${printable(line)}`),
  ].join('\n');
}
