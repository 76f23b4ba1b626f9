// A survey of stories, with a clock that the test moves.
import { Survey } from '../../dist/report/survey/survey.js';
import { newReviewer, START, Story } from './engine.js';

/** Runs `turn(write, index)`, whose writes are `gap` seconds apart and go to the object that they name. */
export function surveyOf(object, turns, turn, { gap = 0.5, spec, bytes } = {}) {
  const [survey, stories] = [new Survey(), new Map()];
  const reviewer = newReviewer(spec, 2 ** 23);
  let now = START;
  function write(user, change, { name = 'subject', generation, ...request } = {}) {
    const story = stories.get(name) ?? new Story({ ...object, metadata: { ...object.metadata, name } });
    stories.set(name, Object.assign(story, { reviewer, now: (now += 1000 * gap) }));
    story.write(user, (copy) => change(copy, new Date(now).toISOString()), request);
    if (generation) story.stored.metadata.generation = generation;
    survey.record({ ...story.last.write, bytes }, story.last.outcome, now);
  }
  for (let index = 0; index < turns; index++) turn(write, index);
  const { looping, culprits } = survey.result(START, now);
  return { loops: looping.flatMap(({ loops }) => loops), culprits };
}
