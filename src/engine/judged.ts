// What the engine passes on about a write, for reports and for counting each writer's repeats.
import type { ReviewContext } from '../history/context.js';
import { idleChangeOf } from '../history/fields/track.js';
import { HORIZON_MS } from '../history/memory.js';
import { isHot } from '../history/pace.js';
import { isWork } from '../history/work/is-work.js';
import { writerRecordOf } from '../history/writer-record.js';
import type { Decision } from './decide.js';
import { isTrim } from './gate.js';
import type { Judged, Repeat } from './outcome.js';

function fateOf({ storesNothing, enforced }: Decision, { changes }: ReviewContext): Judged['fate'] {
  if (!storesNothing) return enforced?.config.action === 'Deny' ? 'stopped' : 'stored';
  return changes.length > 0 || enforced?.config.action === 'Drop' ? 'stopped' : 'idle';
}

/** An update is a repeat if a rule has found something in it, and none of its changes is new. */
function repeatIn({ results }: Decision, context: ReviewContext): Repeat | undefined {
  const { write, tracked, isRenewal, now } = context;
  const last = writerRecordOf(context)?.repeats;
  const isRecent = last !== undefined && now - last.at < HORIZON_MS;
  const earlier = isRecent ? last.count : 0;
  const gapMs = isRecent ? now - last.at : 0;
  if (write.source.opaque) {
    const isBlindlyHot = isHot(idleChangeOf(context).series);
    return { changes: [], earlier, gapMs, isRenewal: true, isBlindlyHot };
  }
  if (write.verb !== 'update' || context.refusal) return undefined;
  const result = results.find((one) => !isTrim(one, context));
  if (!result || tracked.some(({ seriesName }) => seriesName === 'news')) return undefined;
  const { changes, cause } = result.found;
  return { rule: result.rule.name, changes, cause, earlier, gapMs, isRenewal };
}

/** `asSent` is the context before `yields` put anything back. It must be called before the write is remembered. */
export function judgedOf(decision: Decision, asSent: ReviewContext, context: ReviewContext): Judged {
  const { writer, schema, settings, work } = asSent;
  const fate = fateOf(decision, asSent);
  const suspected: Judged['suspected'] = {};
  for (const { rule, found } of decision.results) suspected[rule.name] = found.changes;
  return {
    writer,
    schema,
    settings,
    suspected,
    fate,
    isWork: fate === 'stored' && isWork(context),
    workDone: work.total,
    repeat: repeatIn(decision, context),
    vain: decision.results.at(-1)?.found.vain,
    isRetry: decision.storesNothing && idleChangeOf(context).field.repeats?.wasStopped,
  };
}
