// What fails `check`, where it would take minutes on a real server.
import t from 'tap';
import { checkFindingsIn, signaturesOf } from '../../dist/report/survey/gate.js';
import { Survey } from '../../dist/report/survey/survey.js';
import { accountOf } from '../support/api-client.js';
import { newReviewer, START } from '../support/engine.js';
import { configMap } from '../support/objects.js';
import { kindOf } from '../support/reviews.js';

/** `user` resends each object in turn, 20 a second. */
function findingsOf(user, objects, rounds) {
  const [survey, reviewer] = [new Survey(), newReviewer()];
  let now = START;
  for (let turn = 0; turn < objects * rounds; turn++, now += 50) {
    const name = `object-${turn % objects}`;
    const object = configMap({ metadata: { name, uid: name } });
    const source = { settled: false, certain: false, canPatch: false };
    const write = { verb: 'update', kind: kindOf(object), name, object, oldObject: object, user, source };
    survey.record(write, reviewer.review(write, now), now);
  }
  const result = survey.result(START, now);
  return { culprits: result.culprits.length, failing: signaturesOf(checkFindingsIn(result)) };
}

const operator = accountOf('operator');

t.same(
  findingsOf(operator, 200, 6),
  { culprits: 1, failing: [{ writer: operator, kind: 'ConfigMap', rule: 'wasted', path: '' }] },
  'a loop that comes back to each object only every ten seconds',
);
t.same(findingsOf(operator, 200, 3), { culprits: 1, failing: [] }, 'a few passes over many objects are only shown');
t.same(
  findingsOf('system:kube-controller-manager', 5, 8),
  { culprits: 1, failing: [] },
  "so are the habits of Kubernetes' own controllers",
);
