// A broken promise, told in a few lines.
import { START } from '../support/engine.js';
import { changesBetween } from './fields.js';
import { isStopped } from './witness.js';

const shown = (value) => (JSON.stringify(value) ?? 'absent').slice(0, 100);

function fateOf(call) {
  const answer = isStopped(call)
    ? `STOPPED: ${call.response.status?.message ?? call.response.warnings?.[0]}`
    : 'passed';
  const warning = call.response.warnings ? `: ${call.response.warnings[0]}` : '';
  if (call.dryRun) return `dry run, ${answer}`;
  if (!call.counts) return `stale ${call.isStale ? 'PUT' : 'oldObject'}, ${answer}`;
  if (call.isStored) return `stored${call.isUnready ? ', before the replica was ready' : warning}`;
  return isStopped(call) ? answer : `passed, and was ${call.after === call.before ? 'a no-op' : 'overtaken'}`;
}

function lineOf(call) {
  const { now, replica, write, changes } = call;
  const clock = replica.skew ? ` (clock ${replica.skew / 1000}s off)` : '';
  const who = `${write.writer.user.split(':').at(-1)}/${write.writer.manager}`;
  const what = changes.map(({ field, from, to }) => `${field} ${shown(from)} > ${shown(to)}`).join(', ');
  const when = ((now - START) / 1000).toFixed(3);
  return `${when}s replica ${replica.index}${clock}: ${who} ${write.verb} [${write.intent}] ${what}: ${fateOf(call)}`;
}

/** The history's terms, and the last `length` of the `calls` that changed, or had a stale view of, a field of the final one. */
export function storyOf({ kind, spec, replicas, spread, mishaps, cast }, calls, length) {
  const fields = calls.at(-1).changes.map(({ field }) => field);
  const isRelated = ({ changes, before, current }) =>
    [...changes, ...changesBetween(before, current)].some(({ field }) => fields.includes(field));
  const related = calls.filter(isRelated);
  return [
    `${kind}, ${replicas} replica(s) called ${spread}, ${mishaps.join(', ') || 'no mishaps'}, under ${JSON.stringify(spec)}`,
    `Cast: ${cast.map(({ name, field }) => `${name} at ${field}`).join(', ')}`,
    ...(related.length > length ? [`… ${related.length - length} earlier calls`] : []),
    ...related.slice(-length).map(lineOf),
  ].join('\n');
}
