// Every reason not to take an enforcing action. The first that applies is the one reported.
import { isReal } from '../diff/change.js';
import { isNoise } from '../diff/noise.js';
import { claimsOrReleases } from '../patch/ownership.js';
import { namesKind, type Action, type RuleName } from '../policy/settings.js';
import { cooldownEnd } from '../rules/cooldown.js';
import { isExemptUser, isProtected, isSecret, isSensitiveKind } from '../rules/left-alone.js';
import type { Restraint, Scene, Suspicion } from '../rules/rule.js';
import { member } from '../schema/json.js';
import type { Request } from './request.js';

export interface Charge {
  readonly rule: RuleName;
  readonly action: Action;
  readonly suspicion: Suspicion;
}

interface Case extends Charge {
  readonly request: Request;
  readonly scene: Scene;
  /** What all the rules suspect of this write. */
  readonly charges: readonly Charge[];
}

export const isTrim = ({ action }: Charge, { changes }: Scene): boolean => action === 'Drop' && changes.some(isReal);

const patches = ({ action }: Case): boolean => action === 'Drop' || action === 'Hold';

function holdsProtectedChange(matter: Case): boolean {
  const { scene, request } = matter;
  if (request.subresource === 'scale') return true;
  // A trim leaves protected changes where they are.
  return !isTrim(matter, scene) && scene.changes.some((change) => isProtected(change, scene.schema, scene.settings));
}

function carriesOtherChanges({ scene, charges }: Case): boolean {
  // A rule that only warns must not change what is stored.
  const enforcing = charges.filter(({ action }) => action !== 'Warn');
  const contested = new Set(enforcing.flatMap(({ suspicion }) => suspicion.contested ?? []));
  return scene.changes.some((change) => isReal(change) && !contested.has(change) && !isNoise(change));
}

const RESTRAINTS: readonly [Restraint, (matter: Case) => boolean][] = [
  ['report-only', ({ scene }) => scene.settings.reportOnly],
  ['policies-unsure', ({ scene }) => scene.settings.incomplete === true],
  ['exempt-writer', ({ request, scene }) => isExemptUser(request.user ?? '', request.groups ?? [], scene.settings)],
  ['deleting', ({ scene }) => Boolean(member(scene.before.metadata, 'deletionTimestamp'))],
  ['protected-path', holdsProtectedChange],
  [
    'sensitive-kind',
    ({ scene: { schema, settings }, rule }) => isSensitiveKind(schema) && !namesKind(settings[rule], schema.kind),
  ],
  // An audit log copies the patch.
  ['secret', (matter) => patches(matter) && isSecret(matter.scene.schema)],
  ['cannot-patch', (matter) => patches(matter) && matter.request.stage !== 'mutate'],
  ['other-changes', (matter) => matter.action === 'Hold' && carriesOtherChanges(matter)],
  [
    'ownership',
    (matter) =>
      patches(matter) &&
      !isTrim(matter, matter.scene) &&
      claimsOrReleases(matter.scene.ownership, matter.scene.changes),
  ],
];

export function restraintOn(matter: Case): Restraint | undefined {
  const general = RESTRAINTS.find(([, applies]) => applies(matter))?.[0];
  const stopsRealChange = matter.action === 'Hold' || matter.action === 'Deny';
  const served = stopsRealChange && cooldownEnd(matter.scene) <= matter.scene.now;
  // Where a rule has its own reason, that says more than the changes which it left uncontested.
  const own = matter.suspicion.restraint;
  return (general === 'other-changes' ? own : undefined) ?? general ?? own ?? (served ? 'cooldown' : undefined);
}
