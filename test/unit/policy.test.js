import t from 'tap';
import { PolicySet } from '../../dist/policy/policy-set.js';
import { History } from '../../dist/history/history.js';
import { ruleNamed, RULES } from '../../dist/rules/list.js';
import { policy } from '../support/deadband.js';

const WEB = {
  group: 'apps',
  kind: 'Deployment',
  namespace: 'shop',
  name: 'web-1',
  labels: { tier: 'web' },
  namespaceLabels: { env: 'prod' },
};

const settingsOf = (policies, target) => new PolicySet(policies).settingsFor({ ...WEB, ...target });
const matches = (match, target) =>
  settingsOf([policy({ match, churn: { action: 'Hold' } })], target).of(ruleNamed('churn')).action === 'Hold';

t.test('with no policy, every rule warns', async (t) => {
  const settings = settingsOf([]);
  t.same(new Set(RULES.map((rule) => settings.of(rule).action)), new Set(['Warn']));
  t.equal(settings.cooldownMs, 60_000);
});

t.test('settings merge field by field: cluster policies, then the namespace, each in name order', async (t) => {
  const settings = settingsOf([
    policy({ oscillation: { after: 5 } }, 'shop', 'b'),
    policy({ oscillation: { after: 4, window: '1m' } }, 'shop', 'a'),
    policy({ oscillation: { after: 9, window: '9m', action: 'Deny' } }, undefined, 'z'),
    policy({ oscillation: { action: 'Allow' } }, 'other'),
  ]);
  t.match(settings.of(ruleNamed('oscillation')), { action: 'Deny', after: 5, windowMs: 60_000 });
});

t.test('exemptions add up, and reportOnly cannot be undone', async (t) => {
  const settings = settingsOf([
    policy({ reportOnly: true, exempt: { users: ['a'] } }),
    policy({ reportOnly: false, exempt: { users: ['b'] } }, 'shop'),
  ]);
  t.match(settings, { reportOnly: true, exemptUsers: { length: 2 } });
});

t.test('matching', async (t) => {
  t.ok(
    matches({
      kinds: [{ group: 'apps', kind: 'Deployment' }],
      names: ['web-*'],
      selector: { matchLabels: { tier: 'web' } },
    }),
  );
  t.notOk(matches({ kinds: [{ group: '', kind: 'Deployment' }] }));
  t.notOk(matches({ names: ['web'] }));
  t.notOk(matches({ selector: { matchExpressions: [{ key: 'tier', operator: 'DoesNotExist' }] } }));
  t.ok(matches({ namespaceSelector: { matchExpressions: [{ key: 'env', operator: 'In', values: ['prod'] }] } }));
  t.equal(
    settingsOf([policy({ reportOnly: true }, 'shop')], {
      group: '',
      kind: 'Namespace',
      name: 'shop',
      namespace: undefined,
    }).reportOnly,
    false,
  );
});

t.test("while a namespace's labels are unknown, nothing is enforced", async (t) => {
  const cap = policy({ match: { namespaceSelector: { matchLabels: { env: 'test' } } }, reportOnly: true });
  t.same(
    [{}, { namespaceLabels: undefined }].map((target) => settingsOf([cap], target).incomplete),
    [undefined, true],
  );
});

t.test('the history stays within its bytes, and keeps the newest', async (t) => {
  const history = new History(10_000, 'salt');
  for (let index = 0; index < 1000; index++)
    history.store(`object-${index}`, { at: 0, fields: [{ id: 'é'.repeat(index % 50) }] });
  t.ok(history.bytes <= 10_000 && history.objects > 10);
  t.same(
    [0, 999].map((index) => history.recall(`object-${index}`, 0).fields.length),
    [0, 1],
  );
});
