import { AssertionError } from 'node:assert';
import { historyOf, policyFrom } from './histories.js';
import { AT_THE_END, INTENTS, ONCE_STORED } from './intents.js';
import { PROMISES } from './promises.js';
import { simulate } from './simulator.js';
import { storyOf } from './story.js';
import { Witness } from './witness.js';

const CHECKS = Object.entries({ ...PROMISES, ...INTENTS });

/** Plays a history. `faults` has, for each kind of fault, how many calls it took to show. */
function judge(history, { answer, tested = {} }) {
  const witness = new Witness(history, policyFrom(history.spec));
  const [{ calls }, faults] = [witness, new Map()];
  function apply(checks, call, args = [call, witness]) {
    for (const [name, check] of checks) {
      try {
        tested[name] += Number(check(...args));
      } catch (error) {
        if (!(error instanceof AssertionError)) throw error;
        const fault = `${name}: ${error.message.split('\n')[0]} (${call.role.name})`;
        if (!faults.has(fault)) faults.set(fault, calls.lastIndexOf(call) + 1);
      }
    }
  }
  const observer = {
    reviewed(call) {
      calls.push(call);
      apply(CHECKS, call);
      witness.reviewed(call);
      // Every call is kept, and with these the collector would take a fifth of the time.
      call.outcome = call.review = undefined;
    },
    stored(call) {
      call.isStored = true;
      apply(Object.entries(ONCE_STORED), call);
      witness.stored(call);
    },
  };
  const stored = simulate(history, observer, answer);
  apply(Object.entries(AT_THE_END), calls.at(-1), [witness, stored]);
  return { calls, faults };
}

const without = (list) => list.map((left) => list.filter((item) => item !== left));

const simplerThan = (history) => [
  ...(history.cast.length > 1 ? without(history.cast).map((cast) => ({ ...history, cast })) : []),
  ...without(history.mishaps).map((mishaps) => ({ ...history, mishaps })),
  ...[1, 2].filter((replicas) => replicas < history.replicas).map((replicas) => ({ ...history, replicas })),
];

function shrunkStory(history, fault, { answer, storyLength }) {
  const simpler = simplerThan(history).find((candidate) => judge(candidate, { answer }).faults.has(fault));
  if (simpler) return shrunkStory(simpler, fault, { answer, storyLength });
  const { calls, faults } = judge(history, { answer });
  return storyOf(history, calls.slice(0, faults.get(fault)), storyLength);
}

/**
 * Plays a seed's histories, from the `first`, until there have been so many `reviews`. It tells how often each check was
 * put to the test, and for each kind of fault, in how many histories it showed and the story of the first.
 */
export function checkPromises({ seed, reviews: wanted, first = 0, answer, storyLength = 14 }) {
  const tested = Object.fromEntries(
    Object.keys({ ...PROMISES, ...INTENTS, ...ONCE_STORED, ...AT_THE_END }).map((name) => [name, 0]),
  );
  const found = new Map();
  let [reviews, index] = [0, first];
  for (; reviews < wanted; index++) {
    const { calls, faults } = judge(historyOf(seed, index), { answer, tested });
    reviews += calls.length;
    for (const fault of faults.keys()) found.set(fault, found.get(fault)?.concat(index) ?? [index]);
  }
  const faults = [...found].sort().map(([fault, indexes]) => {
    const flags = `--seed ${seed} --first ${indexes[0]} --reviews 1`;
    const tell = () => `${flags}\n${shrunkStory(historyOf(seed, indexes[0]), fault, { answer, storyLength })}`;
    return { fault, histories: indexes.length, flags, tell };
  });
  return { reviews, histories: index - first, tested, faults };
}
