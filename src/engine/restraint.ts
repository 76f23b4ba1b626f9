// Every reason not to take an enforcing action. The first that applies is the one reported.
import { isReal, type Change } from '../diff/change.js';
import { cooldownEnd } from '../history/cooldown.js';
import { stampSince, storedSince } from '../history/repeats.js';
import type { Comparison, Scene } from '../history/scene.js';
import { claimsOrReleases } from '../patch/ownership.js';
import { namesKind, namesWriter } from '../policy/naming.js';
import type { Action } from '../policy/settings.js';
import { isExemptUser, isPodLabel, isProtected, isSecret, isSensitiveKind } from '../rules/left-alone.js';
import { isPerson, mayBeTool } from '../rules/one-shot.js';
import { COOLDOWN, type Restraint, type Rule, type Suspicion } from '../rules/rule.js';
import { isReportedOnly } from '../rules/unreviewed.js';
import { member } from '../schema/json.js';

export interface Charge {
  readonly rule: Rule;
  readonly action: Action;
  readonly suspicion: Suspicion;
}

/** Whether the policy that asks for an action names the object's kind, and the writer. */
interface Naming {
  readonly kind: boolean;
  readonly writer: boolean;
}

interface Case {
  readonly scene: Comparison;
  readonly naming: Naming;
  /** The changes that would not be stored. */
  readonly stopped: readonly Change[];
  readonly patches: boolean;
  /** It would answer 200 to something that may have been meant, and not store it. */
  readonly mayLose: boolean;
}

interface General extends Restraint {
  readonly applies: (matter: Case) => boolean;
}

function isSensitive({ scene: { schema }, stopped, naming }: Case): boolean {
  const steersTraffic = stopped.some((change) => isReal(change) && isPodLabel(change, schema));
  return (isSensitiveKind(schema) || steersTraffic) && !naming.kind;
}

const OFF_LIMITS: readonly General[] = [
  { code: 'report-only', why: 'reportOnly is in force', applies: ({ scene }) => scene.settings.reportOnly },
  {
    code: 'policies-unsure',
    why: "the policies or the namespace's labels are out of reach",
    applies: ({ scene }) => scene.settings.incomplete === true,
  },
  { code: 'node', why: 'a Node is only reported on', applies: ({ scene }) => isReportedOnly(scene.schema) },
  {
    code: 'exempt-writer',
    why: 'the writer is exempt',
    applies: ({ scene: { write, settings } }) => isExemptUser(write.user ?? '', write.groups ?? [], settings),
  },
  {
    code: 'deleting',
    why: 'the object is being deleted',
    applies: ({ scene }) => Boolean(member(scene.before.metadata, 'deletionTimestamp')),
  },
];

const CAUTIONS: readonly General[] = [
  { code: 'sensitive-kind', why: 'too much depends on this kind', unless: 'kind', applies: isSensitive },
  // An audit log copies the patch.
  {
    code: 'secret',
    why: 'a Secret is never patched',
    applies: ({ scene, patches }) => patches && isSecret(scene.schema),
  },
  {
    code: 'cannot-patch',
    why: 'a validating webhook cannot patch',
    applies: ({ scene, patches }) => patches && !scene.write.source.canPatch,
  },
  {
    code: 'person',
    why: 'a person does not send again',
    unless: 'writer',
    applies: ({ scene, mayLose, naming }) => mayLose && !naming.writer && isPerson(scene.writer.user),
  },
  {
    code: 'one-shot-tool',
    why: 'a one-shot tool does not send again',
    unless: 'writer',
    applies: ({ scene, mayLose, naming }) => mayLose && !naming.writer && mayBeTool(scene),
  },
];

export const PROTECTED: Restraint = { code: 'protected-path', why: 'it changes an exempt field' };
const OTHER_CHANGES: Restraint = { code: 'other-changes', why: 'it has other changes' };
const OWNERSHIP: Restraint = { code: 'ownership', why: 'it claims or releases other fields' };

const firstOf = (restraints: readonly General[], matter: Case): Restraint | undefined =>
  restraints.find(({ applies }) => applies(matter));

/** For changes that a policy has asked outright to put back. */
export function restraintOnUndoing(scene: Comparison, stopped: readonly Change[], naming: Naming) {
  const matter = { scene, naming, stopped, patches: true, mayLose: true };
  return firstOf(OFF_LIMITS, matter) ?? firstOf(CAUTIONS, matter);
}

export const isTrim = ({ action }: Charge, { changes }: Scene): boolean => action === 'Drop' && changes.some(isReal);

/** Noise goes with a held write only where this writer's repeats had it, and a doubtful change only if it is one. */
function carriesOtherChanges(rule: Rule, scene: Scene, charges: readonly Charge[]): boolean {
  // A rule that only warns must not change what is stored.
  const enforcing = charges.filter(({ action }) => action !== 'Warn');
  const since = scene.now - scene.settings.of(rule).windowMs;
  const repeats = scene.moves.filter((move) =>
    move.change.noise ? stampSince(move, scene, since) : move.change.doubtful && storedSince(move, since),
  );
  const accounted = new Set([
    ...enforcing
      .flatMap(({ suspicion }) => suspicion.contested ?? [])
      .flatMap((change) => [change, ...(change.parts ?? [])]),
    ...repeats.map(({ change }) => change),
  ]);
  return scene.changes.some((change) => (isReal(change) || change.doubtful) && !accounted.has(change));
}

function caseOf(charge: Charge, scene: Scene): Case {
  const { rule, action, suspicion } = charge;
  const own = scene.settings.of(rule);
  return {
    scene,
    naming: { kind: namesKind(own, scene.schema.kind), writer: namesWriter(own, scene.writer.user) },
    stopped: isTrim(charge, scene) ? suspicion.changes : scene.changes,
    patches: action === 'Drop' || action === 'Hold',
    mayLose: action === 'Hold' || (action === 'Drop' && suspicion.changes.some(({ doubtful }) => doubtful)),
  };
}

function generalRestraintOn(matter: Case): Restraint | undefined {
  const { write, schema, settings } = matter.scene;
  const isKept = (): boolean =>
    write.subresource === 'scale' || matter.stopped.some((change) => isProtected(change, schema, settings));
  return firstOf(OFF_LIMITS, matter) ?? (isKept() ? PROTECTED : firstOf(CAUTIONS, matter));
}

/** `charges` is what all the rules suspect of this write. */
export function restraintOn(charge: Charge, scene: Scene, charges: readonly Charge[]): Restraint | undefined {
  const { rule, action, suspicion } = charge;
  const matter = caseOf(charge, scene);
  const known = generalRestraintOn(matter) ?? suspicion.restraint;
  if (known) return known;
  if (action === 'Hold' && carriesOtherChanges(rule, scene, charges)) return OTHER_CHANGES;
  if (matter.patches && !isTrim(charge, scene) && claimsOrReleases(scene.ownership, scene.changes)) return OWNERSHIP;
  return (action === 'Hold' || action === 'Deny') && cooldownEnd(scene) <= scene.now ? COOLDOWN : undefined;
}
