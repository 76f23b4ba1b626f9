// Asks each rule about a write, and settles which action is taken.
import { claimsOrReleases } from '../patch/ownership.js';
import { churn } from '../rules/churn.js';
import { rememberStops } from '../rules/cooldown.js';
import { rememberPaths } from '../rules/moves.js';
import { oscillation } from '../rules/oscillation.js';
import { overwrite } from '../rules/overwrite.js';
import { redundant } from '../rules/redundant.js';
import type { Restraint, Rule, Scene } from '../rules/rule.js';
import { wasted } from '../rules/wasted.js';
import type { Request } from './request.js';
import { isTrim, restraintOn, type Charge } from './restraint.js';

/** Where two could stop a write, the earlier one does. */
const CHANGE_RULES = [overwrite, oscillation, churn, redundant];

export interface Ruling extends Charge {
  readonly restraint?: Restraint;
}

export interface Decision {
  readonly rulings: readonly Ruling[];
  /** The one whose action is taken. */
  readonly enforced?: Ruling;
  readonly storesNothing: boolean;
}

function rulingsOf(rules: readonly Rule[], scene: Scene, request: Request): Ruling[] {
  const charges = rules.flatMap((rule) => {
    const { action } = scene.settings[rule.name];
    const suspicion = action === 'Allow' ? undefined : rule.find(scene);
    return suspicion ? [{ rule: rule.name, action, suspicion }] : [];
  });
  return charges.map((charge) =>
    charge.action === 'Warn' ? charge : { ...charge, restraint: restraintOn({ ...charge, request, scene, charges }) },
  );
}

const isEnforceable = ({ action, restraint }: Ruling): boolean => action !== 'Warn' && !restraint;

export function decide(scene: Scene, request: Request): Decision {
  const rulings = rulingsOf(CHANGE_RULES, scene, request);
  const enforced = rulings.find(isEnforceable);
  const undone = enforced !== undefined && enforced.action !== 'Deny' && !isTrim(enforced, scene);
  const unchanged = scene.changes.length === 0 && !claimsOrReleases(scene.ownership, []);
  if (scene.stored || (!undone && !unchanged)) return { rulings, enforced, storesNothing: false };
  const waste = rulingsOf([wasted], scene, request);
  return { rulings: [...rulings, ...waste], enforced: waste.find(isEnforceable) ?? enforced, storesNothing: true };
}

/** Brings the scene's memory up to date with what became of the write. */
export function remember(scene: Scene, { rulings, enforced, storesNothing }: Decision): void {
  const passed = !enforced || isTrim(enforced, scene);
  for (const rule of storesNothing ? [...CHANGE_RULES, wasted] : CHANGE_RULES) {
    const ruling = rulings.find((candidate) => candidate.rule === rule.name);
    // A drop that became a throttle is still one of the writer's attempts.
    const taken = ruling !== undefined && (ruling === enforced || (storesNothing && isEnforceable(ruling)));
    rule.remember(scene, { passed, suspicion: ruling?.suspicion, restraint: ruling?.restraint, enforced: taken });
  }
  rememberStops(scene, passed);
  rememberPaths(scene, scene.moves);
}
