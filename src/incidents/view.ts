// What a report says of a culprit. It is drawn from some of its incidents, and from nothing else that it has done.
import type { ObjectName } from '../history/write.js';
import type { Writer } from '../history/writer.js';
import type { Culprit } from './culprit.js';
import type { Enforcement } from './enforcement.js';
import type { Incident } from './incident.js';
import { withWriters } from './loop.js';
import { MAX_EXAMPLES } from './looping-objects.js';

export interface CulpritView {
  readonly culprit: Culprit;
  /** The one that drives the others comes first. */
  readonly incidents: readonly Incident[];
  readonly paths: readonly string[];
  readonly opponents: readonly Writer[];
  readonly objects: number;
  readonly namespaces: number;
  readonly examples: readonly ObjectName[];
  readonly enforcement?: Enforcement;
}

/** Incidents on one kind are often on the same objects, so the largest stands for them. */
function objectsIn(incidents: readonly Incident[]): number {
  const byKind = new Map<string, number>();
  for (const { kind, episode } of incidents) byKind.set(kind, Math.max(byKind.get(kind) ?? 0, episode.objects.count));
  return [...byKind.values()].reduce((sum, count) => sum + count, 0);
}

function viewOf(culprit: Culprit, incidents: readonly Incident[], telling = incidents): CulpritView {
  const examples = incidents.flatMap((incident) => incident.examples);
  const distinct = new Map(examples.map((object) => [[object.kind, object.namespace, object.name].join(), object]));
  return {
    culprit,
    incidents,
    paths: telling.flatMap(({ paths }) => paths),
    opponents: withWriters(
      [],
      incidents.flatMap(({ episode }) => episode.opponents),
    ),
    objects: objectsIn(incidents),
    namespaces: Math.max(0, ...incidents.map(({ episode }) => episode.namespaces.count)),
    examples: [...distinct.values()].slice(0, MAX_EXAMPLES),
    enforcement: incidents.find(({ enforcement }) => enforcement.action !== 'Warn')?.enforcement,
  };
}

export const viewOfLoops = (culprit: Culprit): CulpritView => viewOf(culprit, culprit.latestLoops);

/** Its repeats since that time. It has only the paths that its fix is about. */
export function viewOfWaste(culprit: Culprit, since = -Infinity): CulpritView {
  const incidents = culprit.incidents.filter(({ lastAt }) => lastAt >= since);
  const telling = incidents.filter(({ rule }) => rule === incidents[0]?.rule);
  return viewOf(culprit, incidents, telling);
}
