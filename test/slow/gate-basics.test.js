// `check` as an operator's CI gate. Its flags and finer points are in test/slow/gate.test.js.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { repeat, RESENDS, suiteOn } from '../cases/suites.js';
import { accountOf } from '../support/api-client.js';
import { widget } from '../support/objects.js';
import { scratch } from '../support/processes.js';
import { sharedOpenCluster } from '../support/shared.js';

const cluster = await sharedOpenCluster(t);
const { operator, gate, resending, drifting } = suiteOn(cluster);

t.test('thirty short specs, in each of which the operator resends its object eight times', async (t) => {
  const junit = join(scratch(), 'loops.xml');
  const { code, result } = await gate(['-o', 'json', '--junit', junit], resending(30, 8));
  t.same([code, result.looping, result.failing], [1, [], [RESENDS]]);
  t.match(readFileSync(junit, 'utf8'), /name="wasted by \S+:operator on Widget.example.com"><failure /);
});

t.test('a test of drift correction', async (t) => {
  t.equal((await gate([], drifting(3, 8))).code, 1);
  t.match(await gate(['--ignore-writer', 'e2e-*', '--ignore-writer', 'nobody'], drifting(3, 8)), {
    code: 0,
    stdout: /^No finding fails[^]*left out \d+ of \d+ writes[^]*nobody matched no user/,
  });
});

t.test('of two operators that are both "manager", the one that loops is blamed', async (t) => {
  const both = async (create) => {
    const objects = await Promise.all([create(widget), create(widget), create(widget)]);
    await repeat(24, async (turn) => {
      await operator.merge(objects[turn % 3], { status: { refreshTime: new Date().toISOString() } }, '/status');
      if (turn % 4 === 0) await cluster.as('worker', 'manager').merge(objects[turn % 3], { spec: { count: turn } });
    });
  };
  const { result } = await gate(['-o', 'json'], both);
  t.same(
    result.culprits.map(({ writer }) => writer),
    [`${accountOf('operator')} (manager)`],
  );
  t.same(result.failing, [{ ...RESENDS, rule: 'churn', path: '/status/refreshTime' }]);
});
