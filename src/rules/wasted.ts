// wasted: one writer's `after`-th write to one object within `window` that stores nothing.
// The engine asks this rule only about such writes: those with no change, and those that another rule has undone.
import type { WasteMemory } from './memory.js';
import type { Rule, Scene } from './rule.js';
import { addEvent, countSince, forgetUntil } from './tally.js';
import { isSameWriter } from './writer.js';

const MAX_WRITERS = 16;

const wasteOf = ({ memory, writer }: Scene): WasteMemory =>
  memory.waste?.find((waste) => isSameWriter(waste.writer, writer)) ?? { writer, writes: [] };

export const wasted: Rule = {
  name: 'wasted',

  find(scene) {
    const { now, settings } = scene;
    const { writes, throttledSince = now } = wasteOf(scene);
    if (countSince(writes, now - settings.wasted.windowMs) + 1 < settings.wasted.after) return undefined;
    // A controller may have real work to do after its idle write, so one passes each cooldown.
    return { changes: scene.changes, restraint: now - throttledSince >= settings.cooldownMs ? 'cooldown' : undefined };
  },

  remember(scene, { enforced }) {
    const { memory, now, settings } = scene;
    const waste = wasteOf(scene);
    forgetUntil(waste.writes, now - settings.wasted.windowMs);
    // A throttled write isn't counted, or a client's own retries would keep it throttled.
    if (!enforced) addEvent(waste.writes, now, settings.wasted.windowMs);
    waste.throttledSince = enforced ? (waste.throttledSince ?? now) : undefined;
    memory.waste = [...(memory.waste ?? []).filter((other) => other !== waste), waste].slice(-MAX_WRITERS);
  },
};
