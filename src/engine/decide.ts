// Asks each rule about a write, and settles which action is taken.
import { rememberBackoff, rememberStops } from '../history/cooldown.js';
import { rememberPaths } from '../history/moves.js';
import type { Scene } from '../history/scene.js';
import { claimsOrReleases } from '../patch/ownership.js';
import { RULES } from '../rules/list.js';
import { COOLDOWN, type Restraint, type Rule } from '../rules/rule.js';
import { member } from '../schema/json.js';
import { isTrim, restraintOn, type Charge } from './restraint.js';

const lookingAt = (writes: Rule['looksAt']): Rule[] => RULES.filter(({ looksAt }) => looksAt === writes);

const [FOR_UPDATES, FOR_IDLE_UPDATES, FOR_LIVES] = [
  lookingAt('updates'),
  lookingAt('idle updates'),
  lookingAt('lives'),
];

export interface Ruling extends Charge {
  readonly restraint?: Restraint;
}

export interface Decision {
  readonly rulings: readonly Ruling[];
  /** The one whose action is taken. */
  readonly enforced?: Ruling;
  /** The rules that looked at the write. */
  readonly asked: readonly Rule[];
  readonly storesNothing: boolean;
}

function rulingsOf(rules: readonly Rule[], scene: Scene): Ruling[] {
  const charges: Charge[] = [];
  for (const rule of rules) {
    const own = scene.settings.of(rule);
    const suspicion = own.action === 'Allow' ? undefined : rule.find(scene, own);
    if (suspicion) charges.push({ rule, action: own.action, suspicion });
  }
  return charges.map((charge) => ({
    restraint: charge.action === 'Warn' ? undefined : restraintOn(charge, scene, charges),
    ...charge,
  }));
}

const isEnforceable = ({ action, restraint }: Ruling): boolean => action !== 'Warn' && !restraint;

function isUnchanged({ write, changes, ownership }: Scene): boolean {
  if (changes.length > 0 || claimsOrReleases(ownership, [])) return false;
  const [was, is] = [write.oldObject, write.object].map(({ metadata }) => member(metadata, 'resourceVersion'));
  return !write.source.settled || was === is;
}

export function decide(scene: Scene): Decision {
  if (scene.write.source.opaque && scene.write.verb === 'update')
    return { rulings: [], asked: [], storesNothing: false };
  if (scene.write.verb !== 'update') {
    return { rulings: rulingsOf(FOR_LIVES, scene), asked: FOR_LIVES, storesNothing: false };
  }
  const rulings = rulingsOf(FOR_UPDATES, scene);
  const enforced = rulings.find(isEnforceable);
  const undone = enforced !== undefined && enforced.action !== 'Deny' && !isTrim(enforced, scene);
  if (!undone && !isUnchanged(scene)) return { rulings, enforced, asked: FOR_UPDATES, storesNothing: false };
  const idle = rulingsOf(FOR_IDLE_UPDATES, scene);
  return {
    rulings: [...rulings, ...idle],
    enforced: idle.find(isEnforceable) ?? enforced,
    asked: [...FOR_UPDATES, ...FOR_IDLE_UPDATES],
    storesNothing: true,
  };
}

/** Brings the scene's memory up to date with what became of the write. */
export function remember(scene: Scene, { rulings, enforced, asked, storesNothing }: Decision): void {
  const passed = !enforced || isTrim(enforced, scene);
  const contested = rulings.some(({ suspicion }) => Boolean(suspicion.contested?.length));
  for (const rule of asked) {
    const ruling = rulings.find((candidate) => candidate.rule === rule);
    // A drop that became a throttle is still one of the writer's attempts.
    const taken = ruling !== undefined && (ruling === enforced || (storesNothing && isEnforceable(ruling)));
    const fate = { passed, contested, suspicion: ruling?.suspicion, restraint: ruling?.restraint, enforced: taken };
    rule.remember(scene, scene.settings.of(rule), fate);
  }
  rememberStops(scene, passed);
  if (enforced ?? rulings.some(({ restraint }) => restraint === COOLDOWN)) rememberBackoff(scene, !enforced);
  rememberPaths(scene, scene.moves);
  if (scene.memory.newest && passed && !storesNothing) scene.memory.newest.passed = true;
}
