// A client that polls or floods Events, as a culprit.
import type { ClientCost } from '../../clients/costs.js';
import { flowControlFor, readsAtOnce, whyNoFlowSchema } from '../../clients/flow-schema.js';
import type { Repeated, Repeater } from '../../clients/repeater.js';
import { hasUnknownSubject, isUnwatchable, resourceName, titleOf, type Request } from '../../clients/request.js';
import { MINUTE } from '../../diff/time-units.js';
import { shortNameOf, slugOf } from '../../remedies/policy-names.js';
import { yamlOf } from '../suggestion.js';
import { writerName } from '../text.js';
import type { CulpritSummary } from './summaries.js';

const MAX_EXAMPLES = 3;

const FEWER_EVENTS =
  "Record an Event only when something changes. Use client-go's EventRecorder, which limits the rate, and find out what " +
  'keeps waking the controller.';

const FIXES = {
  list:
    'It keeps sending the same list. Read from an informer, or the cached client of controller-runtime, which lists ' +
    'once and then watches. If it must list, do so less often, and with a selector.',
  get:
    'It keeps getting the same objects from the API server. Read them from an informer, or the cached client of ' +
    'controller-runtime. If it waits for a change, watch for it.',
  watch:
    'Its watches end at once, and it opens them again with no pause. Resume from the last resourceVersion, list again ' +
    'after 410 Gone, and back off after an error. An informer does all three.',
  unwatchable:
    'It keeps asking for the same metrics, logs or proxied pages, which no informer can cache. Ask less often, and ' +
    'share one answer among its workers. Follow a log as one stream.',
  path: 'It keeps asking for the same paths. If this is discovery, make the client and its REST mapper once, and reuse them.',
  event: `It keeps recording Events about the same objects, and each one is a write to etcd. ${FEWER_EVENTS}`,
  unknownEvent:
    "It records far more Events than it makes other writes, and each one is a write to etcd. The log doesn't show what " +
    `they are about, but \`kubectl get events\` does. ${FEWER_EVENTS}`,
};

function fixFor({ example }: Repeated, rule: Repeater['rule']): string {
  if (rule === 'flooding') return hasUnknownSubject(example) ? FIXES.unknownEvent : FIXES.event;
  if (!example.resource) return FIXES.path;
  if (isUnwatchable(example)) return FIXES.unwatchable;
  return example.verb === 'list' || example.verb === 'watch' ? FIXES[example.verb] : FIXES.get;
}

/** Only for the client's own errors. A 429 or a 5xx means that the server is in trouble. */
const failureOf = ({ code }: Request): string =>
  code >= 400 && code < 429 ? ` The answer is ${code}, so it should also back off before it asks again.` : '';

export const clientName = ({ user, program }: Pick<Request, 'user' | 'program'>): string =>
  writerName({ user: user || undefined, manager: program || undefined });

function flowControlYaml(repeater: Repeater): string {
  const { user } = repeater.first;
  const [priorityLevel, flowSchema] = flowControlFor(repeater, `deadband-${slugOf(shortNameOf(user), user)}`);
  const comments = [
    `Queues only this user's reads that are named below. About ${Math.round(readsAtOnce(repeater))} ran at once.`,
    'Each API server then runs about 3 at once. Writes and leader election are not queued.',
    'Cost: these reads take longer, from every program with this user. One that waits for 15 s gets a 429.',
    "Don't apply it to a client that serves a webhook or an aggregated API: its callers would wait for these reads too.",
  ];
  return `${yamlOf(comments, priorityLevel)}---\n${yamlOf([], flowSchema)}`;
}

/** What follows a line end in a source is the id of its token. */
function sourcesOf({ sources, first }: Repeater): string | undefined {
  const [example] = first.source.split('\n');
  if (!example) return undefined;
  return sources.size > 1
    ? `The requests come from ${sources.size} sources, such as ${example}.`
    : `The requests come from ${example}.`;
}

export function culpritOfRepeater(repeater: Repeater, cost: ClientCost | undefined): CulpritSummary {
  const { first, rule, repeats, repeated, activeMs } = repeater;
  const perMinute = Math.round((repeats * MINUTE) / activeMs);
  const whyNone = whyNoFlowSchema(repeater);
  const fixes = new Set(repeated.slice(0, MAX_EXAMPLES).map((one) => fixFor(one, rule) + failureOf(one.example)));
  return {
    writer: clientName(first),
    user: first.user || undefined,
    state: 'Looping',
    rule,
    kinds: [...new Set(repeated.map(({ example }) => resourceName(example) || 'paths'))],
    paths: [],
    habits: [],
    opponents: [],
    objects: repeated.reduce((sum, { targets }) => sum + targets, 0),
    namespaces: repeater.namespaces.size,
    examples: repeated.slice(0, MAX_EXAMPLES).map(({ example }) => titleOf(example)),
    repeats,
    repeatsPerMinute: perMinute,
    storedPerMinute: rule === 'flooding' && first.code < 300 ? perMinute : 0,
    bytesPerMinute: 0,
    requestsPerMinute: perMinute,
    share: 0,
    requestTimeShare: cost?.requestTimeShare,
    firstSeen: new Date(repeater.firstAt).toISOString(),
    lastSeen: new Date(repeater.lastAt).toISOString(),
    likelyFix: [...fixes].join(' '),
    note: sourcesOf(repeater),
    policy: whyNone ? undefined : flowControlYaml(repeater),
    wouldStop: 0,
    noRemedy: whyNone && `No FlowSchema is suggested: ${whyNone}. Only a fix to the client ends it.`,
  };
}
