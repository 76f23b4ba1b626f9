// overwrite: changes or removes a label that a different writer set within `window`.
import { isAddition } from '../diff/change.js';
import { isUnderStatus } from '../diff/path.js';
import { covers } from '../diff/pattern.js';
import type { Move } from './moves.js';
import type { Rule, Scene } from './rule.js';
import { rememberSetter, rivalSetter } from './setter.js';

const isGuarded = ({ change }: Move, { settings }: Scene): boolean =>
  settings.overwrite.paths?.some((pattern) => covers(pattern, change.path)) ?? false;

/** An empty string is a value here: many labels are markers that have no other. */
const replacesValue = ({ change }: Move): boolean => change.before === '' || !isAddition(change);

export const overwrite: Rule = {
  name: 'overwrite',

  find(scene) {
    const { windowMs } = scene.settings.overwrite;
    const overwritten = scene.moves.flatMap((move) => {
      const setter = isGuarded(move, scene) && replacesValue(move) ? rivalSetter(move, scene) : undefined;
      // A time far ahead of ours is a wrong clock, not a recent write.
      return setter && Math.abs(scene.now - setter.at) < windowMs ? [{ ...setter, change: move.change }] : [];
    });
    if (overwritten.length === 0) return undefined;
    const changes = overwritten.map(({ change }) => change);
    return {
      changes,
      contested: changes,
      rivals: overwritten.map(({ by }) => by),
      lapsesAt: Math.max(...overwritten.map(({ at }) => at)) + windowMs,
    };
  },

  remember(scene, { passed }) {
    if (!passed || scene.changes.length === 0) return;
    rememberSetter(
      scene.moves.filter((move) => !isUnderStatus(move.change.path) || isGuarded(move, scene)),
      scene,
    );
  },
};
