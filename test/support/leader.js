// What a leader would report, in this process and with a clock that the test moves.
import { parseAllDocuments } from 'yaml';
import { Reviewer } from '../../dist/engine/reviewer.js';
import { History } from '../../dist/history/history.js';
import { Ledger } from '../../dist/incidents/ledger.js';
import { viewOfLoops } from '../../dist/incidents/view.js';
import { PolicySet } from '../../dist/policy/policy-set.js';
import { Advisor } from '../../dist/remedies/advisor.js';
import { atOnce } from '../../dist/remedies/stepwise.js';
import { entryOfCulprit } from '../../dist/report/culprit-report.js';
import { policyText } from '../../dist/report/suggestion.js';
import { accountOf } from './api-client.js';
import { catalog, START, Story } from './engine.js';

export const policiesIn = (text = '') => parseAllDocuments(text).map((document) => document.toJS());

export class Leader {
  now = START;
  #ledger = new Ledger({ loops: 2000, loopsOfOneWriter: 100 });
  #advisor = new Advisor(2 ** 23);
  #policies = new PolicySet();
  #reviewer = new Reviewer(
    catalog,
    { settingsFor: (one) => this.#policies.settingsFor(one) },
    new History(2 ** 24, ''),
  );
  #stories = new Map();

  /** Every object starts as `template`. */
  constructor(template) {
    this.template = template;
  }

  apply(text) {
    this.#policies = new PolicySet(policiesIn(text));
  }

  /** Changes the object `namespace/name`, and tells whether that was stored. */
  write(user, key, change, request) {
    const story = this.#storyOf(key);
    story.now = this.now;
    story.write(user, change, request);
    const { write, outcome } = story.last;
    this.#advisor.observe(this.#ledger.record(write, outcome, this.now));
    return outcome.judged.fate === 'stored';
  }

  /** Calls `turn(index)` so many times a second. */
  run(seconds, perSecond, turn) {
    for (let index = 0; index < seconds * perSecond; index++) {
      this.now += 1000 / perSecond;
      turn(index);
    }
  }

  reportOn(user) {
    const { culprits } = this.#ledger;
    const culprit = culprits.all().find(({ writer }) => writer.user === accountOf(user));
    if (!culprit?.hasLooped) return undefined;
    const { suggestions, whyNone } = atOnce(this.#advisor.onCulprit(culprit));
    const entry = entryOfCulprit(viewOfLoops(culprit), culprits.writes, 'leader', this.now);
    return { ...entry, policy: policyText(suggestions), noRemedy: whyNone };
  }

  #storyOf(key) {
    const [namespace, name] = key.split('/');
    const story = this.#stories.get(key) ?? new Story(structuredClone(this.template));
    this.#stories.set(key, Object.assign(story, { reviewer: this.#reviewer }));
    Object.assign(story.stored.metadata, { namespace, name });
    return story;
  }
}
