// The way of one write through the engine, step by step.
import { track } from '../history/fields/track.js';
import { noteVersion } from '../history/version.js';
import type { Write } from '../history/write.js';
import { RULES } from '../rules/list.js';
import { TooDeepError } from '../schema/json.js';
import { within } from '../schema/step-budget.js';
import { askRules } from './ask-rules.js';
import { compare, recallRecords, type Knowledge } from './compare.js';
import { decide } from './decide.js';
import { findingsOf } from './finding.js';
import { judgedOf } from './judged.js';
import { untouched, type Outcome } from './outcome.js';
import { remember } from './remember.js';
import { verdictOf } from './verdict.js';
import { yieldingIn } from './yielding.js';

function outcomeOf(write: Write, knowledge: Knowledge): Outcome {
  // The steps change these copies of the history's records. The caller stores them, unless the write is a dry run.
  const records = recallRecords(write, knowledge);
  const remembered = write.dryRun ? undefined : records.byKey;
  const isUpdate = write.verb === 'update' && !records.refusal;

  // 1. Compare the write with the stored object. What its writer yields is put back, and the rest is compared again.
  const asSent = compare(write, records, knowledge);
  if (isUpdate && noteVersion(asSent) === 'outdated') return { ...untouched({ excluded: 'stale' }), remembered };
  const yielding = yieldingIn(asSent);
  const compared = yielding?.rest ? compare(yielding.rest, records, knowledge) : asSent;

  // 2. Record what the stored object shows of earlier writes, and join each change to its field's history.
  const context = isUpdate ? track(compared, RULES) : compared;

  // 3. Ask the rules.
  const results = askRules(context);

  // 4. Decide which rule's action is taken, if any.
  const decision = decide(results, context);

  // 5. Answer.
  const findings = findingsOf(decision, yielding?.finding, context);
  const verdict = verdictOf(decision, findings, context, write);
  if (!verdict) return untouched({ doubt: 'bad-patch' });
  const judged = judgedOf(decision, asSent, context);

  // 6. Remember what became of the write.
  remember(decision, { findings, judged }, context);
  if (records.refusal && findings.length === 0) return { ...untouched({ excluded: 'refused' }), remembered };
  return { verdict, findings, changes: asSent.changes, judged, remembered };
}

/** The steps of work that one write may take. The base lets a small object change all the paths that are tracked. */
const STEP_BUDGET = { base: 400_000, perByte: 2, most: 4_000_000 };

const stepBudgetOf = ({ bytes = Infinity }: Write): number =>
  Math.min(STEP_BUDGET.base + STEP_BUDGET.perByte * bytes, STEP_BUDGET.most);

/** Judges one write. It changes none of its arguments, and reads no clock. A write that costs too much is allowed. */
export function judge(write: Write, knowledge: Knowledge): Outcome {
  try {
    return within(stepBudgetOf(write), () => outcomeOf(write, knowledge)) ?? untouched({ doubt: 'too-costly' });
  } catch (error) {
    if (error instanceof TooDeepError) return untouched({ doubt: 'too-deep' });
    throw error;
  }
}
